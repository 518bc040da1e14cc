//! `summary.json`.

use super::Run;
use alb_core::{Component, Estimator, Options, Traffic};
use serde::Serialize;
use std::io::{self, Write};

pub(super) const SIGNATURE: &str = "{\n  \"format\": \"alb-summary\",";

#[derive(Serialize)]
struct Summary<'a> {
    format: &'static str,
    version: u32,
    alb: &'static str,
    fit: String,
    response: &'a str,
    intercept: f64,
    estimator: Estimator,
    components: &'a [Component],
    features: usize,
    active: u64,
    individuals: u64,
    labelled: u64,
    complete: u64,
    confidence: Option<f64>,
    missingness: Option<Missingness<'a>>,
    predictors: &'static str,
    #[serde(flatten)]
    traffic: Traffic,
    teams: usize,
    parties: Vec<Party<'a>>,
    options: Options,
    command: &'a [String],
}

#[derive(Serialize)]
struct Missingness<'a> {
    p_value: f64,
    comparisons: u32,
    block: &'a str,
    predictor: Option<&'a str>,
}

#[derive(Serialize)]
struct Party<'a> {
    name: &'a str,
    rows: u64,
    labelled: u64,
    features: usize,
    fitting: bool,
    overlaps: &'a [u32],
    noise: f64,
    notes: &'a [String],
    warnings: &'a [String],
    traffic: Traffic,
}

pub(super) fn write(&Run { results, response, command }: &Run, out: &mut dyn Write) -> io::Result<()> {
    let name = |party: usize| results.parties[party].name.as_str();
    let parties = results.parties.iter().map(|party| Party {
        name: &party.name,
        rows: party.rows,
        labelled: party.labelled,
        features: party.features.len(),
        fitting: party.fitting,
        overlaps: &party.overlaps,
        noise: party.noise,
        notes: &party.notes,
        warnings: &party.warnings,
        traffic: party.traffic,
    });
    let summary = Summary {
        format: "alb-summary",
        version: 1,
        alb: env!("CARGO_PKG_VERSION"),
        fit: results.fingerprint(),
        response,
        intercept: results.fit.intercept,
        estimator: results.options.estimator,
        components: &results.fit.components,
        features: results.coefficients().count(),
        active: results.fit.active,
        individuals: results.individuals,
        labelled: results.labelled,
        complete: results.complete,
        confidence: results.has_inference().then_some(results.confidence),
        missingness: results.fit.missingness.map(|test| Missingness {
            p_value: test.p_value,
            comparisons: test.comparisons,
            block: name(test.block),
            predictor: test.predictor.map(name),
        }),
        predictors: results.predictors(),
        traffic: results.traffic(),
        teams: results.teams,
        parties: parties.collect(),
        options: results.options,
        command,
    };
    serde_json::to_writer_pretty(&mut *out, &summary)?;
    writeln!(out)
}
