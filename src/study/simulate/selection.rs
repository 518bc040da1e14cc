//! Rules by which who has a block depends on the individual.
//!
//! All are missing at random: a rule reads only the response, and features of parties that it has already found
//! to hold the individual. Where a rule tells a second party from a third, further parties take turns as those.

use super::random::{exponential, happens};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// About the share of individuals that reach the end of a chain of referrals, however long it is.
const REACHING_THE_END: f64 = 0.35;

/// A rule, which names a design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// 1,500 individuals; the first party holds all, and the others a random 50% and 40%
    Random,
    /// Like random, but holding depends on a feature of the first party
    ByFeature,
    /// Like random, but holding depends on the response
    ByResponse,
    /// Like random, but the second party prefers extreme responses
    Extremes,
    /// Like random, but the third party picks among the second's individuals, by a feature of the second
    InStages,
    /// 1,500 individuals, each lacking one block at random
    RandomPairs,
    /// Like random-pairs, but the block that is lacking depends on the response
    PairsByResponse,
    /// Like random, but a party holds everyone past a cut-off in the response or a feature, and 20% of the rest
    Threshold,
    /// Like random, but each party refers individuals to the next, by the response and two of its own features
    Referral,
    /// Like random, but holding depends on five features, and on the product of the response and a feature
    Interaction,
    /// 1,500 individuals with a response, which decides the half that get any features
    TwoPhase,
    /// Each party lacks a quarter of the individuals, independently of everything.
    #[cfg_attr(feature = "cli", value(skip))]
    QuarterLacking,
}

fn expit(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

impl Rule {
    /// Whether some individuals end up with only a response.
    pub(super) fn leaves_some_unheld(self) -> bool {
        matches!(self, Self::TwoPhase | Self::QuarterLacking)
    }

    /// One individual's holders, with bit k for party k. Its response `y`, and `x(party, index)` for its features,
    /// are standardized.
    pub(super) fn holders(
        self,
        parties: usize,
        y: f64,
        x: impl Fn(usize, usize) -> f64,
        rng: &mut ChaCha8Rng,
    ) -> u64 {
        if let Self::RandomPairs | Self::PairsByResponse = self {
            let lean = if self == Self::PairsByResponse { y } else { 0.0 };
            // The first of exponential clocks to ring is a draw from the multinomial logit.
            let mut clock = |party: usize| {
                exponential(rng) * libm::exp(lean * (1.0 - 2.0 * party as f64 / (parties - 1) as f64))
            };
            let first = (0..parties).map(|party| (clock(party), party)).min_by(|a, b| a.0.total_cmp(&b.0));
            return !first.map_or(0, |(_, party)| 1 << party);
        }
        let first = match self {
            Self::TwoPhase if y > 0.5 => 0.9,
            Self::TwoPhase => 0.3,
            Self::QuarterLacking => 0.75,
            _ => 1.0,
        };
        (1..parties).fold(u64::from(happens(first, rng)), |holders, party| {
            holders | u64::from(happens(self.chance(party, parties, holders, y, &x), rng)) << party
        })
    }

    /// The probability that a party after the first holds the individual, given the `earlier` holders.
    fn chance(
        self,
        party: usize,
        parties: usize,
        earlier: u64,
        y: f64,
        x: impl Fn(usize, usize) -> f64,
    ) -> f64 {
        let (second, previous) = (party % 2 == 1, party - 1);
        let lacks = |party: usize| earlier >> party & 1 == 0;
        match self {
            Self::Random if second => 0.5,
            Self::Extremes if second => expit(1.5 * y * y - 1.5),
            Self::Random | Self::Extremes => expit(-0.4),
            Self::ByFeature if second => expit(1.5 * x(0, 0)),
            Self::ByFeature => expit(1.5 * x(0, 1) - 0.4),
            Self::ByResponse if second => expit(1.5 * y),
            Self::ByResponse => expit(y - 0.4),
            Self::InStages if second => expit(x(0, 0) + 0.5 * y + 0.8),
            Self::InStages | Self::Referral if lacks(previous) => 0.0,
            Self::InStages => expit(1.5 * x(previous, 0)),
            Self::Referral => {
                let reassurance = 2.0 * expit(x(previous, 1) - x(previous, 0) - y);
                libm::pow(REACHING_THE_END, reassurance / (parties - 1) as f64)
            }
            Self::Threshold if x(0, previous) > 1.0 || (if second { y } else { -y }) > 0.7 => 1.0,
            Self::Threshold => 0.2,
            Self::Interaction => {
                let score: f64 = (previous..previous + 5).map(|index| x(0, index)).sum();
                expit(0.5 * score + 0.8 * y * x(0, previous))
            }
            Self::TwoPhase if lacks(0) => 0.0,
            Self::TwoPhase => expit(x(0, previous) + 0.8),
            Self::QuarterLacking => 0.75,
            Self::RandomPairs | Self::PairsByResponse => unreachable!("these decide for all parties at once"),
        }
    }
}
