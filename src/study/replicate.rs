//! Analyses one draw, and scores the results against the truth.

use super::groups::Group;
use super::least_squares::least_squares;
use super::plan::{Arm, Method, Scope};
use super::simulate::population::{PartyDraw, Population};
use crate::api::fit::Fitted;
use crate::table::training::Table;
use crate::types::error::Error;
use crate::types::input_error::InputError;
use crate::types::results::{Interval, Results};
use crate::types::settings::Infer;
use alb_core::Error::{NotConverged, ThinLabels, ThinOverlap};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::RangeInclusive;

pub(super) const HOLM_LEVEL: f64 = 0.05;
pub(super) const DISCOVERY_LEVEL: f64 = 0.1;
/// The standard errors on each side of a 95% interval.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// How one arm did on one draw. What was not measured is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Scores {
    pub excess_risk: Option<f64>,
    /// The share of each group of probes whose interval covers the truth.
    pub active: Option<f64>,
    pub near: Option<f64>,
    pub far: Option<f64>,
    /// The median width of the active probes' intervals.
    pub width: Option<f64>,
    /// The share of the intervals asked for that came back as a reason instead.
    pub withheld: Option<f64>,
    /// Whether Holm's procedure rejects any null among the features with an interval.
    pub familywise_error: Option<f64>,
    /// The share of nulls among the discoveries, zero if there are none.
    pub false_discoveries: Option<f64>,
    /// The share of the active features that are discovered.
    pub power: Option<f64>,
    /// Whether the holders of any block were found to differ. Where holding is completely at random, that is chance.
    pub missingness_alarm: Option<f64>,
    /// The p-value of the joint test of each [`Group`].
    pub p_few: Option<f64>,
    pub p_near: Option<f64>,
    pub p_party: Option<f64>,
    pub p_active: Option<f64>,
    /// The features whose interval misses the truth, separated by spaces.
    pub missed: String,
    /// Likewise those that got a reason in place of their interval.
    pub unanswered: String,
    /// Why the data were refused, for the fit or only for its intervals.
    pub refusal: Option<String>,
    /// How far from converging the fit ended, if it did not.
    pub unconverged: Option<String>,
    /// Why the fit broke down otherwise.
    pub failure: Option<String>,
}

impl Scores {
    pub fn p_value(&self, group: Group) -> Option<f64> {
        match group {
            Group::Few => self.p_few,
            Group::Near => self.p_near,
            Group::Party => self.p_party,
            Group::Active => self.p_active,
        }
    }
}

/// What is asked of each fit, besides its coefficients.
#[derive(Clone, Copy, Default)]
pub(super) struct Questions<'a> {
    pub scope: Option<Scope>,
    pub groups: &'a [Group],
}

/// A population, with what scoring needs to know of it.
pub(super) struct Truth {
    pub population: Population,
    probes: [Vec<usize>; 3],
    indices: HashMap<String, usize>,
}

fn share(outcomes: impl Iterator<Item = bool>) -> Option<f64> {
    let (hits, count) = outcomes.fold((0, 0), |(hits, count), hit| (hits + u32::from(hit), count + 1));
    (count > 0).then(|| f64::from(hits) / f64::from(count))
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

fn names(features: impl Iterator<Item = usize>) -> String {
    features.map(Population::feature_name).collect::<Vec<_>>().join(" ")
}

/// What became of a feature's interval.
#[derive(Clone)]
enum Answer {
    NotAsked,
    Withheld,
    Given(RangeInclusive<f64>),
}

pub(super) fn tables(blocks: Vec<PartyDraw>) -> Result<Vec<Table>, InputError> {
    let table = |PartyDraw { name, ids, features, values, response, events }| match events {
        Some(events) => Table::from_survival(&name, ids, features, values, &response, &events),
        None => Table::from_matrix(&name, ids, features, values, Some(response)),
    };
    blocks.into_iter().map(table).collect()
}

impl Truth {
    pub fn new(population: Population) -> Self {
        let indices =
            (0..population.coefficients().len()).map(|j| (Population::feature_name(j), j)).collect();
        Self { probes: population.probes(), indices, population }
    }

    /// The names of the features with an effect.
    pub fn active(&self) -> Vec<String> {
        let truth = self.population.coefficients();
        (0..truth.len()).filter(|&j| truth[j] != 0.0).map(Population::feature_name).collect()
    }

    /// Those of the groups that have features in this design, with the names of these.
    pub fn groups(&self, groups: &[Group]) -> Vec<(Group, Vec<String>)> {
        let named = |&group: &Group| {
            let features = group.features(&self.population, &self.probes[1]);
            (!features.is_empty())
                .then(|| (group, features.into_iter().map(Population::feature_name).collect()))
        };
        groups.iter().filter_map(named).collect()
    }

    /// The scores of every arm on the draw with this seed.
    pub fn replicate(&self, seed: u64, arms: &[Arm], mut asked: Questions) -> Vec<Scores> {
        asked.scope.take_if(|scope| *scope == Scope::Probes && self.probes.iter().all(Vec::is_empty));
        match self.population.design() {
            design if design.varies() => {
                Self::new(Population::for_draw(design.clone(), seed)).analyse_all(seed, arms, asked)
            }
            _ => self.analyse_all(seed, arms, asked),
        }
    }

    fn analyse_all(&self, seed: u64, arms: &[Arm], asked: Questions) -> Vec<Scores> {
        let observed = tables(self.population.draw(seed));
        let analyse = |arm: &Arm| {
            let tables = match arm.method {
                Method::FullData => &tables(self.population.without_missing_blocks().draw(seed)),
                Method::LeastSquares => return self.yardstick(seed, asked.scope),
                _ => &observed,
            };
            match tables {
                Ok(tables) => self.analyse(tables, seed, arm, asked),
                Err(error) => Scores { refusal: Some(error.to_string()), ..Scores::default() },
            }
        };
        arms.iter().map(analyse).collect()
    }

    fn analyse(
        &self,
        tables: &[Table],
        seed: u64,
        arm: &Arm,
        Questions { scope, groups }: Questions,
    ) -> Scores {
        let mut settings = arm.settings(seed, tables.iter().map(|table| table.name.as_str()));
        settings.infer = match scope {
            None => Infer::None,
            Some(Scope::All) => Infer::All,
            Some(Scope::Probes) => {
                Infer::Features(self.probes.iter().flatten().copied().map(Population::feature_name).collect())
            }
        };
        let tested: Vec<_>;
        (tested, settings.tests) = self.groups(groups).into_iter().unzip();
        match crate::api::fit::fit(tables.to_vec(), &settings) {
            Ok(Fitted { results, .. }) => {
                let p_value = |group| {
                    let (_, test) = tested.iter().zip(&results.tests).find(|(other, _)| **other == group)?;
                    Some(test.result.ok()?.p_value)
                };
                let [p_few, p_near, p_party, p_active] =
                    [Group::Few, Group::Near, Group::Party, Group::Active].map(p_value);
                Scores { p_few, p_near, p_party, p_active, ..self.score(&results, arm, scope) }
            }
            Err(error @ Error::Fit { cause: ThinOverlap { .. } | ThinLabels { .. }, .. })
                if settings.debiases() =>
            {
                Scores {
                    refusal: Some(error.to_string()),
                    ..self.analyse(tables, seed, arm, Questions::default())
                }
            }
            Err(error @ Error::Fit { cause: NotConverged { .. }, .. }) => {
                Scores { unconverged: Some(error.to_string()), ..Scores::default() }
            }
            Err(error) if error.status() == 2 => {
                Scores { refusal: Some(error.to_string()), ..Scores::default() }
            }
            Err(error) => Scores { failure: Some(error.to_string()), ..Scores::default() },
        }
    }

    fn yardstick(&self, seed: u64, scope: Option<Scope>) -> Scores {
        let fit = match least_squares(&self.population.draw(seed)) {
            Ok(fit) => fit,
            Err(cause) => return Scores { refusal: Some(cause), ..Scores::default() },
        };
        let answer = |(j, &(estimate, error)): (usize, &(f64, f64))| match scope {
            None => Answer::NotAsked,
            Some(Scope::Probes) if !self.probes.iter().any(|group| group.contains(&j)) => Answer::NotAsked,
            Some(_) => Answer::Given(estimate - NORMAL_QUANTILE * error..=estimate + NORMAL_QUANTILE * error),
        };
        let estimates: Vec<f64> = fit.iter().map(|&(estimate, _)| estimate).collect();
        Scores {
            excess_risk: Some(self.population.excess_risk(&estimates)),
            ..self.coverage(&fit.iter().enumerate().map(answer).collect::<Vec<_>>())
        }
    }

    fn coverage(&self, answers: &[Answer]) -> Scores {
        let given = |j: usize| match &answers[j] {
            Answer::Given(interval) => Some(interval),
            _ => None,
        };
        let covers = |j: usize| Some(given(j)?.contains(&self.population.coefficients()[j]));
        let [active, near, far] =
            self.probes.each_ref().map(|group| share(group.iter().filter_map(|&j| covers(j))));
        let widths =
            self.probes[0].iter().filter_map(|&j| given(j)).map(|interval| interval.end() - interval.start());
        let asked = (0..answers.len()).filter(|&j| !matches!(answers[j], Answer::NotAsked));
        Scores {
            active,
            near,
            far,
            width: median(widths.collect()),
            withheld: share(asked.clone().map(|j| given(j).is_none())),
            missed: names(asked.clone().filter(|&j| covers(j) == Some(false))),
            unanswered: names(asked.filter(|&j| given(j).is_none())),
            ..Scores::default()
        }
    }

    fn score(&self, results: &Results, arm: &Arm, scope: Option<Scope>) -> Scores {
        let truth = self.population.coefficients();
        let (mut coefficients, mut intervals) =
            (vec![0.0; truth.len()], vec![None::<&Interval>; truth.len()]);
        let mut answers = vec![Answer::NotAsked; truth.len()];
        for (_, feature) in results.coefficients() {
            let index = self.indices[&feature.feature];
            (coefficients[index], intervals[index]) = (feature.value, feature.interval());
            answers[index] = match &feature.inference {
                None => Answer::NotAsked,
                Some(Err(_)) => Answer::Withheld,
                Some(Ok(interval)) => Answer::Given(interval.low..=interval.high),
            };
        }
        let (features, null) = (0..truth.len(), |j: usize| truth[j] == 0.0);
        let tested_nulls = features.clone().filter(|&j| null(j)).filter_map(|j| intervals[j]);
        let least_p_holm = tested_nulls.map(|interval| interval.p_holm).reduce(f64::min);
        let scores = Scores {
            excess_risk: (arm.method != Method::IntervalsOnly)
                .then(|| self.population.excess_risk(&coefficients)),
            familywise_error: least_p_holm.map(|least| f64::from(least <= HOLM_LEVEL)),
            missingness_alarm: results.differences().map(|found| f64::from(!found.is_empty())),
            ..self.coverage(&answers)
        };
        if scope != Some(Scope::All) {
            return scores;
        }
        let discovered = |j: usize| intervals[j].is_some_and(|interval| interval.q_value <= DISCOVERY_LEVEL);
        Scores {
            false_discoveries: share(features.clone().filter(|&j| discovered(j)).map(null)).or(Some(0.0)),
            power: share(features.filter(|&j| !null(j)).map(discovered)),
            ..scores
        }
    }
}
