//! What the commands print: results on standard output, and messages on standard error.

use super::findings::{adjustment, feature_name, findings, party_name};
use super::layout::{figure, table};
use crate::output::folder::documents;
use crate::output::run::Run;
use crate::types::assessment::in_words;
use crate::types::error::Error;
use crate::types::names::{estimator_name, list, model_name, some_of};
use crate::types::numbers::{counted, share};
use crate::types::predictions::{Accuracy, Predictions};
use crate::types::results::{Difference, PartyResults, Results};
use alb_core::{Candidate, Component, Estimator, Family, Performance};
use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::Path,
};

/// With these, a closing summary fits a screen of 24 lines.
const NOTES: usize = 4;
const DIFFERENCES: usize = 2;

/// Text without the control characters by which a user's names could steer a terminal.
pub(crate) fn harmless(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

/// An option as the command line spells it.
pub(super) fn flag(option: &str) -> String {
    format!("--{}", option.replace('_', "-"))
}

/// Prints a message in one write, so that no other rank's can get into the middle of it.
pub(super) fn say(message: &str) {
    // If standard error is gone, there is nowhere left to say so.
    let _ = io::stderr().write_all((harmless(message) + "\n").as_bytes());
}

pub(super) fn print(text: &[u8]) -> Result<(), Error> {
    match io::stdout().write_all(text).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write to", "standard output".as_ref())(error))
        }
        _ => Ok(()),
    }
}

/// Says the parties' notes: all of them, or the first few if the file `rest` has them too.
pub(super) fn notes(notes: &[String], rest: Option<&str>) {
    let rest = rest.filter(|_| notes.len() > NOTES);
    let shown = rest.map_or(notes.len(), |_| NOTES - 1);
    notes[..shown].iter().for_each(|note| say(&format!("note: {note}")));
    rest.inspect(|file| {
        say(&format!("note: {file} and `alb check` have {} more notes", notes.len() - shown))
    });
}

/// The closing summary of a fit.
pub(super) fn fit(&Run { results, response, .. }: &Run, folder: Option<&Path>) -> String {
    let parties = results.parties.iter().filter(|party| party.fitting).count();
    let (active, features) = (results.fit.active, results.feature_count());
    let parties = counted(parties, "party", "parties");
    let mut lines = vec![
        format!("Fitted '{response}' across {parties}: {active} of {features} coefficients are not zero."),
        census(results),
        estimator(results),
    ];
    lines.extend(adjustment(results));
    lines.extend(held_out(results));
    lines.extend([privacy(results), String::new()]);
    lines.extend(findings(results));
    lines.extend(missingness(results));
    if results.has_withheld() {
        lines.push(
            "The other sites keep their features' results, so all of these are about this site's alone."
                .into(),
        );
    }
    let documents: Vec<_> =
        documents(!results.tests.is_empty()).iter().map(|document| document.name).collect();
    lines.extend(
        folder.map(|folder| format!("Wrote {} and the model to {}", documents.join(", "), folder.display())),
    );
    lines.join("\n") + "\n"
}

/// What a fit would use.
pub(super) fn check(results: &Results<()>) -> String {
    let numbered = || (1..).zip(&results.parties);
    let label = |number: usize, party: &PartyResults| format!("{number} {}", party.name);
    let sizes = numbered().map(|(number, party)| {
        let role = match (party.fitting, party.features.is_empty()) {
            (true, _) => "yes",
            (false, true) => "no features",
            (false, false) => "left out",
        };
        let counts = [party.rows, party.features.len() as u64, party.labelled].map(|count| count.to_string());
        [label(number, party)].into_iter().chain(counts).chain([role.into()]).collect()
    });
    let overlaps = numbered().map(|(number, party)| {
        [label(number, party)].into_iter().chain(party.overlaps.iter().map(u32::to_string)).collect()
    });
    let overlap_header =
        ["shared individuals".into()].into_iter().chain(numbered().map(|(number, _)| number.to_string()));
    let mut blocks = vec![
        table(["party", "rows", "features", "labelled", "in the fit"].map(String::from), 1, sizes),
        table(overlap_header, 1, overlaps),
        census(results),
    ];
    for party in results.parties.iter().filter(|party| !party.notes.is_empty()) {
        blocks.push(format!("{}:\n  {}", party.name, party.notes.join("\n  ")));
    }
    blocks.join("\n\n") + "\n"
}

pub(super) fn predictions(predictions: &Predictions, path: Option<&Path>) -> String {
    let count = predictions.ids.len();
    let mut text = match path {
        Some(path) => format!("Wrote predictions for {count} individuals to {}\n", path.display()),
        None => format!("Made predictions for {count} individuals.\n"),
    };
    text += &match (predictions.family, &predictions.event_value) {
        (Family::Gaussian, _) => String::new(),
        (Family::Binomial, Some(event)) => format!("Each is the probability of '{event}'.\n"),
        (Family::Binomial, None) => "Each is the probability of the event.\n".into(),
        (Family::Cox, _) => "Each is a log hazard, relative to an individual with average features.\n".into(),
    };
    if !predictions.missing.is_empty() {
        text += &format!(
            "No {} was given for {}.\n",
            path.map_or("frame", |_| "file"),
            some_of(&predictions.missing)
        );
    }
    if let bare @ 1.. = (0..count).filter(|&row| predictions.blocks(row).next().is_none()).count() {
        text += &format!("Without any block, and so predicted at the mean: {bare}.\n");
    }
    if let Some(Accuracy { performance, covered }) = predictions.accuracy {
        let (rows, figures) = (performance.rows, performance_in_words(&performance, predictions.family));
        text += &format!(
            "Against the {rows} true responses: {figures}. Any that were in the fit flatter this.\n"
        );
        if let Some(covered) = covered.filter(|_| predictions.writes_intervals) {
            text +=
                &format!("The 95% intervals cover {:.1}% of them.\n", 100.0 * covered as f64 / rows as f64);
        }
    }
    text
}

fn held_out(results: &Results) -> Option<String> {
    let family = results.options.family;
    let figures = performance_in_words(&results.assessment.as_ref()?.performance, family);
    let is_perturbed = family == Family::Gaussian && results.parties.iter().any(|party| party.noise > 0.0);
    Some(format!("Held out{}: {figures}.", if is_perturbed { ", with the noise" } else { "" }))
}

fn performance_in_words(performance: &Performance, family: Family) -> String {
    in_words(performance, family).replace('−', "-")
}

/// A warning of times after the last event.
pub(super) fn late_times(predictions: &Predictions) -> Option<String> {
    let last = predictions.last_event()?;
    let late = predictions.times.iter().find(|&&time| time > last)?;
    Some(format!("the fit's last event was at {last}, so survival at {late} is given as it was then"))
}

fn census<F>(results: &Results<F>) -> String {
    let Results { individuals, labelled, complete, events, .. } = results;
    let text = format!(
        "Individuals: {individuals}, of whom {labelled} have a response and {complete} are complete cases."
    );
    match (&results.event_value, results.options.family) {
        (None, _) => text,
        (Some(event), Family::Gaussian) => {
            format!("{text}\nModel: linear, with '{event}' as 1 and the other value as 0.")
        }
        (Some(event), family) => {
            format!(
                "{text}\nModel: {}. The event is '{event}', which {events} of them have.",
                model_name(family)
            )
        }
    }
}

fn estimator(results: &Results) -> String {
    let describe = |component: &Component| {
        let lambda = figure(component.lambda);
        match component.candidate {
            Candidate::Discom { alpha1, alpha2 } => {
                format!("discom (lambda {lambda}, alpha1 {alpha1:.2}, alpha2 {alpha2:.2})")
            }
            Candidate::Refined(_) => format!("refined (level {lambda})"),
            other => format!("{} (lambda {lambda})", estimator_name(other.estimator())),
        }
    };
    let chosen = match &results.fit.components[..] {
        [only] => describe(only),
        several => {
            let mut weights = BTreeMap::new();
            for component in several {
                *weights.entry(estimator_name(component.candidate.estimator())).or_insert(0.0) +=
                    component.weight;
            }
            let mut weights: Vec<_> = weights.into_iter().collect();
            weights.sort_by(|a, b| b.1.total_cmp(&a.1));
            let shares: Vec<_> =
                weights.iter().map(|(name, weight)| format!("{} {name}", share(weight))).collect();
            match weights[..] {
                [(name, _)] => format!("an average of {} {name} fits", several.len()),
                _ => format!("an average of {} fits: {}", several.len(), shares.join(", ")),
            }
        }
    };
    format!(
        "Estimator: {}{chosen}.",
        if results.options.estimator == Estimator::Auto { "auto chose " } else { "" }
    )
}

fn privacy(results: &Results) -> String {
    let exact: Vec<_> =
        results.parties.iter().filter(|party| party.noise == 0.0).map(|party| &party.name).collect();
    if exact.len() == results.parties.len() {
        return "The parties exchanged exact linear predictors, without noise.".into();
    }
    let levels = results.parties.iter().map(|party| party.noise).filter(|&level| level > 0.0);
    let (low, high) = (levels.clone().fold(f64::MAX, f64::min), levels.fold(0.0, f64::max));
    let mut text = format!("The parties exchanged perturbed linear predictors, with noise {low}");
    if high > low {
        text += &format!(" to {high}");
    }
    if results.options.exact_within {
        text += " and exact moments within each";
    }
    if !exact.is_empty() {
        text += &format!(", but exact ones from {}", some_of(&exact));
    }
    text + if results.options.family == Family::Gaussian { "." } else { ". The responses left exact." }
}

fn missingness(results: &Results) -> Option<String> {
    let differences = results.differences()?;
    if differences.is_empty() {
        let sentence = "Missingness: those with and without each block differ in nothing that was found.";
        return (results.complete < results.labelled).then(|| sentence.into());
    }
    let measure = |(party, found): &(&PartyResults, &Difference)| {
        let name = found
            .feature
            .as_ref()
            .map_or("the response".into(), |name| format!("'{}'", feature_name(party, name)));
        format!("{name} ({:+.2} SD)", found.difference)
    };
    let blocks: Vec<_> = differences.chunk_by(|a, b| a.1.block == b.1.block).collect();
    let mut lines = vec![format!("Missingness: {}.", results.allowance())];
    lines.extend(blocks.iter().take(DIFFERENCES).map(|found| {
        let block = party_name(results, &results.parties[found[0].1.block]);
        format!("  Those with the block '{block}' differ in {}.", list(found, DIFFERENCES, measure))
    }));
    if blocks.len() > DIFFERENCES {
        lines.push(format!(
            "  The report has {}.",
            counted(blocks.len() - DIFFERENCES, "more block", "more blocks")
        ));
    }
    Some(lines.join("\n"))
}
