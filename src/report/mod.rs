//! `report.html`: one page that needs no network and holds nothing about any one individual.
//!
//! Each section is a template with the values that it shows. Users' text reaches the page only through the
//! escaping of the template engine or of the plotting library.

mod chart;
mod checks;
mod curves;
mod estimator;
mod features;
mod forest;
mod holdings;
mod patterns;
mod text;
mod work;

use crate::{
    Results,
    names::estimator_name,
    numbers::{count, counted, percent, probability},
    output::Run,
};
use alb_core::Estimator;
use askama::Template;
use chart::Drawn;
use std::{
    borrow::Cow,
    io::{self, Write},
};
use text::legible;

pub(crate) const SIGNATURE: &str = "<!DOCTYPE html>\n<!-- alb-report -->";

/// The level at which the page calls a p-value small.
const SIGNIFICANT: f64 = 0.05;

/// With more parties than this, rows are set closer, and overlaps are shades without numbers.
const MANY_PARTIES: usize = 12;

#[derive(Template)]
#[template(config = "src/report/askama.toml", path = "page.html")]
struct Page<'a> {
    results: &'a Results,
    response: &'a str,
    headlines: Vec<Headline>,
    forest: forest::Forest<'a>,
    holdings: holdings::Holdings<'a>,
    choice: estimator::Choice<'a>,
    checks: checks::Checks<'a>,
    work: work::Work<'a>,
    table: features::Table<'a>,
    /// Its words, quoted for a shell.
    command: Vec<Cow<'a, str>>,
    settings: Vec<(&'static str, String)>,
}

/// A figure at the top of the page.
struct Headline {
    figure: String,
    meaning: String,
}

pub(crate) fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    Page::new(run).map_err(io::Error::other)?.write_into(out)
}

impl<'a> Page<'a> {
    fn new(&Run { results, response, command, .. }: &Run<'a>) -> Drawn<Self> {
        let ranked = features::ranked(results);
        Ok(Self {
            results,
            response,
            headlines: headlines(results),
            forest: forest::Forest::new(results, response, &ranked)?,
            holdings: holdings::Holdings::new(results)?,
            choice: estimator::Choice::new(results)?,
            checks: checks::Checks::new(results),
            work: work::Work::new(results)?,
            table: features::Table::new(results, &ranked),
            command: command.iter().map(|word| shlex::try_quote(word).unwrap_or(word.into())).collect(),
            settings: settings(results),
        })
    }
}

/// The individuals whose rows the coefficients are fitted to.
fn used(results: &Results) -> u64 {
    match results.options.estimator {
        Estimator::CompleteCase => results.complete,
        Estimator::Discom => results.individuals,
        Estimator::Auto | Estimator::Refined | Estimator::MeanFill => results.labelled,
    }
}

fn feature_count(results: &Results) -> usize {
    results.parties.iter().map(|party| party.features.len()).sum()
}

fn headlines(results: &Results) -> Vec<Headline> {
    let headline = |figure, meaning| Headline { figure, meaning };
    let mut headlines = vec![
        headline(count(used(results)), format!("individuals used, of {}", count(results.individuals))),
        headline(count(results.complete), "left for a complete-case analysis".into()),
        headline(
            count(results.fit.active),
            format!("of {} selected", counted(feature_count(results), "feature", "features")),
        ),
    ];
    let intervals = || results.coefficients().filter_map(|(_, feature)| feature.interval());
    if intervals().next().is_some() {
        headlines.push(headline(
            count(intervals().filter(|interval| interval.p_holm <= SIGNIFICANT).count()),
            format!("of {} tested with Holm p ≤ {SIGNIFICANT}", count(intervals().count())),
        ));
    }
    headlines
}

/// What decided the results, defaults included.
fn settings(results: &Results) -> Vec<(&'static str, String)> {
    let options = &results.options;
    let fixed = |value: Option<f64>| value.map(|value| format!("{value} (fixed)"));
    let grid = options.grid.map(|grid| format!("{}, down to {} of the first", grid.count, grid.ratio));
    let intervals = match options.intervals {
        alb_core::IntervalMethod::CrossFitted => "debiased, with a cross-fitted pilot",
        alb_core::IntervalMethod::Published => "as published, which covers too seldom",
    };
    let intervals = results.has_inference().then(|| format!("{}, {intervals}", percent(results.confidence)));
    let settings = [
        ("Version", Some(format!("alb {}", env!("CARGO_PKG_VERSION")))),
        ("Estimator", Some(estimator_name(options.estimator).into())),
        ("Penalty", fixed(options.lambda)),
        ("α₁", fixed(options.alpha1)),
        ("α₂", fixed(options.alpha2)),
        ("Penalties", grid),
        ("Folds", Some(options.folds.to_string())),
        ("Seed", Some(options.seed.to_string())),
        ("Tolerance", Some(format!("{:e}", options.tolerance))),
        ("Intervals", intervals),
        ("Predictors", Some(results.predictors().into())),
        ("Fingerprint", Some(results.fingerprint())),
    ];
    settings.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
