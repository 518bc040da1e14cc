//! Everything that is known of a finished fit, in one value. All output is rendered from it.

use super::assessment::Assessment;
use super::wording::{Spelling, respell};
use alb_core::{
    Candidate, Estimator, Family, Fit, Hazard, IntervalMethod, NoInterval, Options, Score, Traffic,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{cmp::Reverse, path::PathBuf};

/// The results of all parties. `Results<()>` is what a check finds: who holds what, and no fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Results<F = Fit> {
    /// The intercept and the chosen estimators.
    pub fit: F,
    /// The parties, in the order of their names. Every party index refers to this order.
    pub parties: Vec<PartyResults>,
    /// The individuals that have a response, or are held by a party in the fit.
    pub individuals: u64,
    /// Those with a response.
    pub labelled: u64,
    /// Those with a response that every party in the fit holds.
    pub complete: u64,
    /// Those with a response who have had the event. It is zero for a linear model.
    pub events: u64,
    /// The value of the response, or of the event column, that was taken as the event.
    pub event_value: Option<String>,
    /// The groups of individuals with the same holders, largest first.
    pub patterns: Vec<Pattern>,
    /// Every point of every validation curve, one curve after another, by falling penalty.
    pub validation: Vec<Validated>,
    /// How far from optimal each sweep found the last solve, before improving it. A check of every feature
    /// follows the last, so that one can be above the tolerance.
    pub violations: Vec<f64>,
    /// A Cox model's baseline hazard, by rising time. It is empty for the other families.
    pub hazards: Vec<Hazard>,
    /// The joint tests, in the order in which they were asked for.
    pub tests: Vec<GroupTest>,
    /// What had no penalty, by the names in [`Settings::adjust`](crate::Settings::adjust).
    pub adjust: Vec<String>,
    /// How well the fit predicts held-out individuals. `None` if nothing was tuned, or a device took part.
    pub assessment: Option<Assessment>,
    /// The options of the fit.
    pub options: Options,
    /// The intervals' coverage.
    pub confidence: f64,
    /// The number of teams that shared the work.
    pub teams: usize,
    /// Whether these are one site's results, which have no other party's notes.
    pub(crate) from_site: bool,
    /// The folder of the noise keys, which the results must not be saved around.
    pub(crate) key_folder: Option<PathBuf>,
    /// How the report names options.
    pub(crate) spelling: Spelling,
}

/// What one party held, found and sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartyResults {
    /// Its name.
    pub name: String,
    /// The individuals that it holds.
    pub rows: u64,
    /// Those that have a response, from any party.
    pub labelled: u64,
    /// Whether it has features and labelled rows, and so took part in the fit.
    pub fitting: bool,
    /// The individuals that it shares with each party.
    pub overlaps: Vec<u32>,
    /// Its noise level. At zero its predictors left it exact.
    pub noise: f64,
    /// Its features, in the order of its columns.
    pub features: Vec<Coefficient>,
    /// The number of its features, if it is another site that keeps their names and results to itself. Adjusted
    /// p-values then leave them out.
    pub withheld: Option<usize>,
    /// Its coefficients along the path of the heaviest component.
    pub path: Vec<PathPoint>,
    /// What it found the holders of blocks to differ in. See [`Results::differences`].
    pub differences: Vec<Difference>,
    /// What was filled, encoded or dropped.
    pub notes: Vec<String>,
    /// What its owner must not miss: that its data may mislead, or that it was left out or made a further release.
    pub warnings: Vec<String>,
    /// What it sent, in all teams.
    pub traffic: Traffic,
}

/// One feature's results, in its original units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coefficient {
    /// The feature's name.
    pub feature: String,
    /// The fitted coefficient.
    pub value: f64,
    /// The coefficient that predicts individuals who lack a block.
    pub fallback: f64,
    /// The feature's standard deviation.
    pub scale: f64,
    /// Its interval, or the reason for there being none. `None` if none was asked for.
    pub inference: Option<Result<Interval, NoInterval>>,
    /// The first few features that [`NoInterval::Dependent`] means.
    pub depends_on: Vec<Related>,
    /// Whether it had no penalty.
    pub adjusted: bool,
    /// The analysed individuals, who have a response, for whom it was measured and not filled in. A party with noise
    /// gives no counts, and neither does a device.
    pub observed: Option<u64>,
    /// The categories that it compares, unless it is a measurement.
    pub indicator: Option<Indicator>,
}

/// A feature that compares two categories: of a text column, or of numbers with two values that are one apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Indicator {
    /// The column.
    pub column: String,
    /// The category that it indicates.
    pub level: String,
    /// The category that this is compared with.
    pub reference: String,
    /// Those of [`Coefficient::observed`] who are in `level`.
    pub individuals: Option<u64>,
}

/// The test that all coefficients of a group of features are zero.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupTest {
    /// The names that were given for the group, with commas between them.
    pub group: String,
    /// The test, or why no feature of the group could be in it.
    pub result: Result<ChiSquared, NoInterval>,
}

/// A chi-squared statistic.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChiSquared {
    /// Its value.
    pub statistic: f64,
    /// Its degrees of freedom, which need not be whole.
    pub df: f64,
    /// The chance of a larger value, if the group has no effect. It is not adjusted for other tests.
    pub p_value: f64,
}

/// A feature that another is a linear function of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    /// Its party, if that is another.
    pub party: Option<String>,
    /// Its name, unless its party keeps that to itself.
    pub feature: Option<String>,
}

/// Something in which those who have a block differ from those who lack it, by more than chance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The party that holds the block.
    pub block: usize,
    /// A feature of the party that found the difference, or `None` for the response.
    pub feature: Option<String>,
    /// The holders' mean less the others', in standard deviations. For a time to an event, it is about the events.
    pub difference: f64,
}

/// A debiased estimate with its confidence interval and tests.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interval {
    /// The debiased estimate, at the interval's centre.
    pub estimate: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
    /// The two-sided p-value for a coefficient of zero.
    pub p_value: f64,
    /// The p-value after Holm's adjustment, over all features with an interval.
    pub p_holm: f64,
    /// The Benjamini-Hochberg q-value, over the same features.
    pub q_value: f64,
}

/// A group of individuals with the same holders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// Bit k is set if party k holds them and takes part in the fit.
    pub holders: u64,
    /// Whether they have a response.
    pub labelled: bool,
    /// Their number.
    pub rows: usize,
}

/// A point on a validation curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validated {
    /// The kind of fit.
    pub candidate: Candidate,
    /// Its penalty.
    pub lambda: f64,
    /// How it did on held-out rows.
    pub score: Score,
}

/// One party's nonzero coefficients at one penalty, for features and a response with unit variance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathPoint {
    /// The penalty.
    pub lambda: f64,
    /// Indices into [`PartyResults::features`], with their coefficients.
    pub coefficients: Vec<(usize, f64)>,
}

impl Interval {
    /// In a logistic or Cox model, the odds ratio or hazard ratio for one unit, and its interval's ends.
    pub fn ratios(&self) -> [f64; 3] {
        [self.estimate, self.low, self.high].map(libm::exp)
    }
}

impl GroupTest {
    /// Why there is no test, in words.
    pub fn no_test(&self) -> Option<String> {
        let reason = self.result.err()?;
        // A copy was zeroed on reading.
        let or_copy = if reason == NoInterval::Constant { ", or a copy of another feature" } else { "" };
        Some(format!("none of its features can be estimated ({reason}{or_copy})"))
    }
}

impl PartyResults {
    /// The number of its features, withheld or not.
    pub fn feature_count(&self) -> usize {
        self.withheld.unwrap_or(self.features.len())
    }
}

impl Coefficient {
    /// The change in the feature whose effect is drawn. Nobody is a standard deviation more in a category than another.
    pub(crate) fn step(&self) -> f64 {
        if self.indicator.is_some() { 1.0 } else { self.scale }
    }

    /// The feature's interval, if it has one.
    pub fn interval(&self) -> Option<&Interval> {
        self.inference.as_ref()?.as_ref().ok()
    }

    /// Its distance from zero in standard errors. Where no feature was `tested`, its effect for one standard deviation.
    pub(crate) fn strength(&self, tested: bool) -> Option<f64> {
        match self.interval() {
            Some(interval) => Some((interval.estimate / interval.std_error).abs()),
            None => (!tested && self.value != 0.0).then_some((self.value * self.scale).abs()),
        }
    }

    /// The feature's name, with what an indicator compares: `race=black (vs white)`, or `smoker (yes vs no)`.
    pub fn label(&self) -> String {
        self.feature.clone() + &self.comparison(str::to_owned)
    }

    /// What follows the name in a label. `show` writes a category.
    pub(crate) fn comparison(&self, show: impl Fn(&str) -> String) -> String {
        match &self.indicator {
            None => String::new(),
            Some(Indicator { column, level, reference, .. }) if *column == self.feature => {
                format!(" ({} vs {})", show(level), show(reference))
            }
            Some(Indicator { reference, .. }) => format!(" (vs {})", show(reference)),
        }
    }

    /// Why the feature got no interval, in words that name the features involved.
    pub fn no_interval(&self) -> Option<String> {
        let name = |Related { party, feature }: &Related| {
            let feature = feature.as_ref().map_or("a feature".into(), |feature| format!("'{feature}'"));
            party.iter().fold(feature, |feature, party| format!("{feature} of party '{party}'"))
        };
        Some(match self.inference?.err()? {
            NoInterval::Dependent(involved) if !self.depends_on.is_empty() => {
                let names = self.depends_on.iter().map(name).collect::<Vec<_>>().join(", ");
                match involved.count().saturating_sub(self.depends_on.len()) {
                    0 if involved.count() == 1 => format!("duplicates {names}"),
                    0 => format!("is a linear function of {names}"),
                    more => format!("is a linear function of {names} and {more} more"),
                }
            }
            reason => reason.to_string(),
        })
    }
}

impl<F> Results<F> {
    /// Every feature with its party, in the order of `coefficients.csv`.
    pub fn coefficients(&self) -> impl Iterator<Item = (&PartyResults, &Coefficient)> {
        self.parties.iter().flat_map(|party| party.features.iter().map(move |feature| (party, feature)))
    }

    /// One feature's results.
    pub fn coefficient(&self, party: &str, feature: &str) -> Option<&Coefficient> {
        let party = self.parties.iter().find(|other| other.name == party)?;
        party.features.iter().find(|other| other.feature == feature)
    }

    /// The number of all parties' features, withheld or not.
    pub fn feature_count(&self) -> usize {
        self.parties.iter().map(PartyResults::feature_count).sum()
    }

    /// Whether other sites keep their features' results to themselves.
    pub fn has_withheld(&self) -> bool {
        self.parties.iter().any(|party| party.withheld.is_some())
    }

    /// What the exponential of a coefficient is called: "odds ratio" or "hazard ratio". `None` for a linear model.
    pub fn ratio_name(&self) -> Option<&'static str> {
        match self.options.family {
            Family::Gaussian => None,
            Family::Binomial => Some("odds ratio"),
            Family::Cox => Some("hazard ratio"),
        }
    }

    /// Whether any interval was asked for.
    pub fn has_inference(&self) -> bool {
        self.coefficients().any(|(_, feature)| feature.inference.is_some())
    }

    /// What the holders of each block differ in, with the party that found it: by block, the largest difference
    /// first. `None` if the fit did not look.
    pub fn differences(&self) -> Option<Vec<(&PartyResults, &Difference)>> {
        let looked = match self.options.estimator {
            Estimator::Auto | Estimator::Refined => true,
            Estimator::Discom | Estimator::MeanFill => self.has_inference() || !self.tests.is_empty(),
            Estimator::CompleteCase => false,
        };
        let all =
            self.parties.iter().flat_map(|party| party.differences.iter().map(move |found| (party, found)));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|(_, found)| (found.block, Reverse(found.difference.abs().to_bits())));
        looked.then_some(all)
    }

    /// How far the results hold although the holders of blocks differ, as a clause.
    pub(crate) fn allowance(&self) -> &'static str {
        match (self.options.estimator, self.options.intervals) {
            (Estimator::Auto | Estimator::Refined, _) => {
                "the results allow for these differences, but not for any in the absent values themselves"
            }
            (_, IntervalMethod::CrossFitted) => {
                "the intervals allow for these differences, but this estimator's coefficients may be biased"
            }
            (_, IntervalMethod::Published) => "these differences may bias this estimator and its intervals",
        }
    }

    /// The features with an interval, by rising p-value. Where there is none, those with a nonzero
    /// coefficient, by falling effect of one standard deviation.
    pub fn strongest(&self) -> Vec<(&PartyResults, &Coefficient)> {
        let tested = self.coefficients().any(|(_, feature)| feature.interval().is_some());
        let mut found: Vec<_> =
            self.coefficients().filter_map(|row| Some((row.1.strength(tested)?, row))).collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().map(|(_, row)| row).collect()
    }

    /// What all parties sent. Sweeps and rounds, which they make together, are counted once.
    pub fn traffic(&self) -> Traffic {
        self.parties.iter().map(|party| party.traffic).fold(Traffic::default(), |a, b| Traffic {
            sweeps: a.sweeps.max(b.sweeps),
            rounds: a.rounds.max(b.rounds),
            ..a + b
        })
    }

    /// "exact", "perturbed" or "mixed": how the predictors left the parties in the fit.
    pub fn predictors(&self) -> &'static str {
        let any = |noisy| self.parties.iter().any(|party| party.fitting && (party.noise > 0.0) == noisy);
        match (any(true), any(false)) {
            (true, true) => "mixed",
            (true, false) => "perturbed",
            (false, _) => "exact",
        }
    }

    /// Spells the options that notes, warnings and the report name as `spell` has them. See [`respell`].
    pub fn respell(&mut self, spell: impl Fn(&str) -> String) {
        for party in &mut self.parties {
            party.notes.iter_mut().chain(&mut party.warnings).for_each(|text| *text = respell(text, &spell));
        }
        self.spelling = Spelling::new(spell);
    }

    /// An option's name, as [`Self::respell`] has left it.
    pub(crate) fn spelled(&self, option: &'static str) -> &str {
        self.spelling.of(option)
    }

    pub(crate) fn with_fit<G>(self, fit: G) -> Results<G> {
        Results {
            fit,
            parties: self.parties,
            individuals: self.individuals,
            labelled: self.labelled,
            complete: self.complete,
            events: self.events,
            event_value: self.event_value,
            patterns: self.patterns,
            validation: self.validation,
            violations: self.violations,
            hazards: self.hazards,
            assessment: self.assessment,
            tests: self.tests,
            adjust: self.adjust,
            options: self.options,
            confidence: self.confidence,
            teams: self.teams,
            from_site: self.from_site,
            key_folder: self.key_folder,
            spelling: self.spelling,
        }
    }
}

impl Results {
    /// Identifies the fit. Its summary and each of its model parts carry this.
    pub fn fingerprint(&self) -> String {
        if self.has_withheld() {
            return common_fingerprint(&self.fit);
        }
        let used = self.coefficients().filter(|(_, feature)| feature.value != 0.0 || feature.fallback != 0.0);
        let mut used: Vec<_> = used.collect();
        used.sort_by_key(|&(party, feature)| (&party.name, &feature.feature));
        let mut hash = Sha256::new();
        for (party, feature) in used {
            hash.update([&party.name, "\0", &feature.feature, "\0"].concat());
            hash.update([feature.value, feature.fallback].map(f64::to_le_bytes).as_flattened());
        }
        hash.update([self.fit.baseline, self.fit.fallback_baseline].map(f64::to_le_bytes).as_flattened());
        hex::encode(&hash.finalize()[..16])
    }
}

/// Identifies a fit by what all parties know of it.
pub(crate) fn common_fingerprint(fit: &Fit) -> String {
    let mut hash = Sha256::new().chain_update(fit.active.to_le_bytes());
    let tuned = fit.components.iter().flat_map(|component| [component.lambda, component.weight]);
    for number in tuned.chain([fit.intercept, fit.baseline, fit.fallback_baseline]) {
        hash.update(number.to_le_bytes());
    }
    hex::encode(&hash.finalize()[..16])
}
