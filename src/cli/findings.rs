//! The tables in a fit's closing summary: the strongest features, and the joint tests.

use super::layout::{effects, figure, table};
use crate::output::report::common::SIGNIFICANT;
use crate::output::report::text::{distinct, feature_label};
use crate::types::names::some_of;
use crate::types::numbers::{degrees, percent, probability};
use crate::types::results::{Coefficient, GroupTest, PartyResults, Results};

/// The false discovery rate at which findings are counted.
const DISCOVERY_RATE: f64 = 0.1;

/// With these, a closing summary fits a screen.
const FINDINGS: usize = 10;
const TESTS: usize = 10;
const PARTY_WIDTH: usize = 18;
const NAME_WIDTH: usize = 32;
/// For a name with its reference category.
const LABEL_WIDTH: usize = 44;

pub(super) fn findings(results: &Results) -> Vec<String> {
    [features(results), tests(results), without_interval(results).into_iter().collect()].concat()
}

pub(super) fn adjustment(results: &Results) -> Option<String> {
    (!results.adjust.is_empty())
        .then(|| format!("Adjusted, without a penalty, for {}.", some_of(&results.adjust)))
}

pub(super) fn party_name(results: &Results, party: &PartyResults) -> String {
    distinct(&party.name, results.parties.iter().map(|party| party.name.as_str()), PARTY_WIDTH)
}

/// A name, shortened so that it is not mistaken for another of its party's.
pub(super) fn feature_name(party: &PartyResults, name: &str) -> String {
    distinct(name, party.features.iter().map(|other| other.feature.as_str()), NAME_WIDTH)
}

/// Labels that would read the same give way to the names in full.
fn told_apart(labels: Vec<String>, in_full: impl Fn(usize) -> String) -> Vec<String> {
    let is_alone = |label: &String| labels.iter().filter(|other| *other == label).count() == 1;
    labels
        .iter()
        .enumerate()
        .map(|(row, label)| if is_alone(label) { label.clone() } else { in_full(row) })
        .collect()
}

fn features(results: &Results) -> Vec<String> {
    let strongest = results.strongest();
    let Some((_, first)) = strongest.first() else { return Vec::new() };
    let (shown, ratio) = (&strongest[..FINDINGS.min(strongest.len())], results.ratio_name());
    let label = |&(party, feature): &(&PartyResults, &Coefficient)| {
        let room = if feature.indicator.is_some() { LABEL_WIDTH } else { NAME_WIDTH };
        feature_label(feature, party.features.iter().map(|other| other.feature.as_str()), room)
    };
    let labels = told_apart(shown.iter().map(label).collect(), |row| shown[row].1.label());
    let row = |(&(party, feature), label): (&(&PartyResults, &Coefficient), String)| {
        let numbers: Vec<_> = match feature.interval() {
            Some(found) => {
                let [estimate, low, high] = effects([found.estimate, found.low, found.high], ratio.is_some());
                let tests = [found.p_value, found.p_holm, found.q_value].map(probability);
                [estimate, format!("[{low}, {high}]")].into_iter().chain(tests).collect()
            }
            None => {
                let per_deviation = feature.indicator.is_none().then_some(feature.value * feature.scale);
                let shown = |value| effects([value], ratio.is_some()).concat();
                vec![shown(feature.value), per_deviation.map(shown).unwrap_or_default()]
            }
        };
        [vec![party_name(results, party), label], numbers].concat()
    };
    let interval = format!("{} interval", percent(results.confidence));
    let header = match first.interval() {
        Some(_) => vec!["party", "feature", ratio.unwrap_or("estimate"), &interval, "p", "Holm p", "q"],
        None => vec!["party", "feature", ratio.unwrap_or("coefficient"), "per SD"],
    };
    let rows = shown.iter().zip(labels).map(row);
    let mut lines = vec![table(header.into_iter().map(String::from), 2, rows), String::new()];
    if first.interval().is_some() {
        let intervals = || strongest.iter().filter_map(|(_, feature)| feature.interval());
        let holm = intervals().filter(|found| found.p_holm <= SIGNIFICANT).count();
        let discoveries = intervals().filter(|found| found.q_value <= DISCOVERY_RATE).count();
        lines.push(format!(
            "Tested {}: {holm} with Holm p <= {SIGNIFICANT}, and {discoveries} with q <= {DISCOVERY_RATE}.",
            strongest.len()
        ));
        lines.extend((!results.tests.is_empty()).then(String::new));
    }
    lines
}

fn tests(results: &Results) -> Vec<String> {
    let shown = &results.tests[..TESTS.min(results.tests.len())];
    let label = |test: &GroupTest| {
        distinct(&test.group, results.tests.iter().map(|test| test.group.as_str()), PARTY_WIDTH + NAME_WIDTH)
    };
    let labels = told_apart(shown.iter().map(label).collect(), |row| shown[row].group.clone());
    let row = |(test, label): (&GroupTest, &String)| {
        let found = test.result.ok()?;
        Some(vec![label.clone(), figure(found.statistic), degrees(found.df), probability(found.p_value)])
    };
    let rows: Vec<_> = shown.iter().zip(&labels).filter_map(row).collect();
    let mut lines = Vec::new();
    if !rows.is_empty() {
        let header = ["joint test of", "chi-squared", "df", "p"].map(String::from);
        lines.extend([table(header, 1, rows.into_iter()), String::new()]);
    }
    let refusal =
        |(test, label): (&GroupTest, &String)| Some(format!("No test of '{label}': {}.", test.no_test()?));
    lines.extend(shown.iter().zip(&labels).filter_map(refusal));
    lines.extend(
        (results.tests.len() > TESTS).then(|| format!("tests.csv has all {} tests.", results.tests.len())),
    );
    lines
}

fn without_interval(results: &Results) -> Option<String> {
    let mut refused =
        results.coefficients().filter_map(|(_, feature)| Some((&feature.feature, feature.no_interval()?)));
    let (name, reason) = refused.next()?;
    Some(match refused.count() {
        0 => format!("No interval for '{name}': {reason}."),
        more => format!("No interval for {} features: coefficients.csv gives the reasons.", more + 1),
    })
}
