//! `summary.json`. The names here are its format, so it holds no type from the core.

use super::performance::Performance;
use super::run::Run;
use crate::types::names::{estimator_name, family_name};
use crate::types::results::{self, PartyResults};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

pub(super) const SIGNATURE: &str = "{\n  \"format\": \"alb-summary\",";

#[derive(Serialize)]
struct Summary<'a> {
    format: &'static str,
    version: u32,
    alb: &'static str,
    fit: String,
    response: &'a str,
    family: &'static str,
    event_value: Option<&'a str>,
    intercept: f64,
    estimator: &'static str,
    components: Vec<Component>,
    performance: Option<Performance<'a>>,
    features: usize,
    active: u64,
    individuals: u64,
    labelled: u64,
    complete: u64,
    events: Option<u64>,
    confidence: Option<f64>,
    adjust: &'a [String],
    tests: Vec<Test<'a>>,
    holders_differ: Option<Vec<Difference<'a>>>,
    predictors: &'static str,
    #[serde(flatten)]
    traffic: Traffic,
    teams: usize,
    parties: Vec<Party<'a>>,
    options: Options,
    command: &'a [String],
}

#[derive(Serialize)]
struct Test<'a> {
    group: &'a str,
    statistic: Option<f64>,
    df: Option<f64>,
    p_value: Option<f64>,
    no_test: Option<String>,
}

#[derive(Serialize)]
struct Difference<'a> {
    block: &'a str,
    party: Option<&'a str>,
    feature: Option<&'a str>,
    difference: f64,
}

#[derive(Serialize)]
struct Party<'a> {
    name: &'a str,
    rows: u64,
    labelled: u64,
    features: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withheld: bool,
    fitting: bool,
    overlaps: &'a [u32],
    noise: f64,
    references: BTreeMap<&'a str, &'a str>,
    notes: &'a [String],
    warnings: &'a [String],
    traffic: Traffic,
}

#[derive(Serialize)]
struct Component {
    candidate: Candidate,
    lambda: f64,
    weight: f64,
    score: Option<Score>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Candidate {
    MeanFill,
    CompleteCase,
    Discom { alpha1: f64, alpha2: f64 },
    Refined(&'static str),
}

#[derive(Serialize)]
struct Score {
    loss: f64,
    loss_error: f64,
    filled_error: f64,
    complete_error: Option<f64>,
    active: f64,
}

#[derive(Serialize)]
struct Traffic {
    messages: u64,
    bytes: u64,
    sweep_bytes: u64,
    sweeps: u64,
    rounds: u64,
}

#[derive(Serialize)]
struct Options {
    estimator: &'static str,
    lambda: Option<f64>,
    alpha1: Option<f64>,
    alpha2: Option<f64>,
    grid: Option<Grid>,
    folds: usize,
    tolerance: f64,
    seed: u64,
    intervals: &'static str,
    exact_within: bool,
}

#[derive(Serialize)]
struct Grid {
    count: usize,
    ratio: f64,
}

impl<'a> From<&'a results::GroupTest> for Test<'a> {
    fn from(test: &'a results::GroupTest) -> Self {
        let found = test.result.ok();
        Self {
            group: &test.group,
            statistic: found.map(|found| found.statistic),
            df: found.map(|found| found.df),
            p_value: found.map(|found| found.p_value),
            no_test: test.no_test(),
        }
    }
}

impl From<&alb_core::Component> for Component {
    fn from(component: &alb_core::Component) -> Self {
        let candidate = match component.candidate {
            alb_core::Candidate::MeanFill => Candidate::MeanFill,
            alb_core::Candidate::CompleteCase => Candidate::CompleteCase,
            alb_core::Candidate::Discom { alpha1, alpha2 } => Candidate::Discom { alpha1, alpha2 },
            alb_core::Candidate::Refined(alb_core::Recipe::Plain) => Candidate::Refined("plain"),
            alb_core::Candidate::Refined(alb_core::Recipe::Ridged) => Candidate::Refined("ridged"),
            alb_core::Candidate::Refined(alb_core::Recipe::Sharp) => Candidate::Refined("sharp"),
        };
        let score = component.score.map(
            |alb_core::Score { loss, loss_error, filled_error, complete_error, active }| Score {
                loss,
                loss_error,
                filled_error,
                complete_error,
                active,
            },
        );
        Self { candidate, lambda: component.lambda, weight: component.weight, score }
    }
}

impl From<alb_core::Traffic> for Traffic {
    fn from(alb_core::Traffic { messages, bytes, sweep_bytes, sweeps, rounds }: alb_core::Traffic) -> Self {
        Self { messages, bytes, sweep_bytes, sweeps, rounds }
    }
}

impl From<alb_core::Options> for Options {
    fn from(options: alb_core::Options) -> Self {
        Self {
            estimator: estimator_name(options.estimator),
            lambda: options.lambda,
            alpha1: options.alpha1,
            alpha2: options.alpha2,
            grid: options.grid.map(|grid| Grid { count: grid.count, ratio: grid.ratio }),
            folds: options.folds,
            tolerance: options.tolerance,
            seed: options.seed,
            intervals: match options.intervals {
                alb_core::IntervalMethod::CrossFitted => "cross-fitted",
                alb_core::IntervalMethod::Published => "published",
            },
            exact_within: options.exact_within,
        }
    }
}

pub(super) fn write<'a>(
    &Run { results, response, command }: &Run<'a>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let difference = |(party, found): (&'a PartyResults, &'a results::Difference)| Difference {
        block: &results.parties[found.block].name,
        party: found.feature.as_ref().map(|_| party.name.as_str()),
        feature: found.feature.as_deref(),
        difference: found.difference,
    };
    let parties = results.parties.iter().map(|party| Party {
        name: &party.name,
        rows: party.rows,
        labelled: party.labelled,
        features: party.feature_count(),
        withheld: party.withheld.is_some(),
        fitting: party.fitting,
        overlaps: &party.overlaps,
        noise: party.noise,
        references: (party.features.iter().flat_map(|feature| &feature.indicator))
            .map(|indicator| (&*indicator.column, &*indicator.reference))
            .collect(),
        notes: &party.notes,
        warnings: &party.warnings,
        traffic: party.traffic.into(),
    });
    let summary = Summary {
        format: "alb-summary",
        version: 2,
        alb: env!("CARGO_PKG_VERSION"),
        fit: results.fingerprint(),
        response,
        family: family_name(results.options.family),
        event_value: results.event_value.as_deref(),
        intercept: results.fit.intercept,
        estimator: estimator_name(results.options.estimator),
        components: results.fit.components.iter().map(Component::from).collect(),
        performance: Performance::new(results),
        features: results.feature_count(),
        active: results.fit.active,
        individuals: results.individuals,
        labelled: results.labelled,
        complete: results.complete,
        events: results.ratio_name().map(|_| results.events),
        confidence: results.has_inference().then_some(results.confidence),
        adjust: &results.adjust,
        tests: results.tests.iter().map(Test::from).collect(),
        holders_differ: results.differences().map(|all| all.into_iter().map(difference).collect()),
        predictors: results.predictors(),
        traffic: results.traffic().into(),
        teams: results.teams,
        parties: parties.collect(),
        options: results.options.into(),
        command,
    };
    serde_json::to_writer_pretty(&mut *out, &summary)?;
    writeln!(out)
}
