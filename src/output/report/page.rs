//! The page, with its headlines and settings.

use super::chart::Drawn;
use super::common::{SIGNIFICANT, used};
use super::text::legible;
use super::{checks, estimator, features, forest, holdings, performance, plan, work};
use crate::output::run::Run;
use crate::types::assessment::{figure_name, thousandths};
use crate::types::names::{estimator_name, family_name, model_name};
use crate::types::numbers::{count, counted, percent};
use crate::types::results::Results;
use alb_core::Estimate;
use askama::Template;
use std::{
    borrow::Cow,
    io::{self, Write},
};

pub(crate) const SIGNATURE: &str = "<!DOCTYPE html>\n<!-- alb-report -->";

#[derive(Template)]
#[template(config = "src/output/report/askama.toml", path = "page.html")]
struct Page<'a> {
    results: &'a Results,
    response: &'a str,
    headlines: Vec<Headline>,
    forest: forest::Forest<'a>,
    plan: plan::Plan<'a>,
    performance: Option<performance::Section<'a>>,
    holdings: holdings::Holdings<'a>,
    choice: estimator::Choice<'a>,
    checks: checks::Checks<'a>,
    work: work::Work<'a>,
    table: features::FeatureTable<'a>,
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
            plan: plan::Plan::new(results, response),
            performance: performance::Section::new(results)?,
            holdings: holdings::Holdings::new(results)?,
            choice: estimator::Choice::new(results)?,
            checks: checks::Checks::new(results),
            work: work::Work::new(results)?,
            table: features::FeatureTable::new(results, &ranked),
            command: command.iter().map(|word| shlex::try_quote(word).unwrap_or(word.into())).collect(),
            settings: settings(results),
        })
    }
}

fn headlines(results: &Results) -> Vec<Headline> {
    let headline = |figure, meaning| Headline { figure, meaning };
    let mut headlines = vec![
        headline(count(used(results)), format!("individuals used, of {}", count(results.individuals))),
        headline(count(results.complete), "left for a complete-case analysis".into()),
        headline(
            count(results.fit.active),
            format!("of {} selected", counted(results.feature_count(), "feature", "features")),
        ),
    ];
    if results.ratio_name().is_some() {
        headlines.insert(1, headline(count(results.events), "events".into()));
    }
    if let Some(assessment) = &results.assessment {
        let Estimate { value, std_error } = assessment.performance.figure;
        let meaning =
            format!("held-out {}, ± {}", figure_name(results.options.family), thousandths(std_error));
        headlines.push(headline(thousandths(value), meaning));
    }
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
        alb_core::IntervalMethod::CrossFitted => "debiased",
        alb_core::IntervalMethod::Published => "as published, which covers too seldom",
    };
    let intervals = results.has_inference().then(|| format!("{}, {intervals}", percent(results.confidence)));
    let settings = [
        ("Version", Some(format!("alb {}", env!("CARGO_PKG_VERSION")))),
        ("Family", Some(family_name(options.family).into())),
        ("Estimator", Some(estimator_name(options.estimator).into())),
        ("Adjusted for", (!results.adjust.is_empty()).then(|| legible(&results.adjust.join(", ")).into())),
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
