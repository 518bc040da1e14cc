//! Brings the seats' results together, once, at the end.

use super::{
    Local,
    seat::{Finished, Journal},
};
use crate::{
    Coefficient, Interval, PartyResults, Pattern, Results, Settings, Validated, model::Draft, names::some_of,
};
use alb_core::{Estimate, Feature, Fit, NoInterval, Outcome, Seat};
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

/// What one seat tells process 0. None of it is about an individual.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    party: usize,
    seat: Seat,
    outcome: Outcome,
    journal: Journal,
    further_release: Option<String>,
    /// From the party's first place in team 0.
    details: Option<Details>,
}

#[derive(Serialize, Deserialize)]
struct Details {
    noise: f64,
    notes: Vec<String>,
    /// Sorted by name.
    features: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
struct Column {
    place: usize,
    coefficient: Coefficient,
    estimate: Option<Result<Estimate, NoInterval>>,
}

/// Splits what this process's seats ended with into what is sent and what stays. A survey's notes leave out
/// no name.
pub(super) fn report(locals: &[Local], finished: Vec<Finished>, survey: bool) -> (Vec<Report>, Vec<Draft>) {
    let mut drafts = Vec::new();
    let report = |Finished { party, seat, mut outcome, features, journal, further_release, draft }| {
        drafts.extend(draft);
        outcome.response_noise = None;
        let local = locals.iter().find(|local| seat.team == 0 && local.party == seat.party);
        let details = local.map(|local| details(local, &features, survey));
        Report { party, seat, outcome, journal, further_release, details }
    };
    (finished.into_iter().map(report).collect(), drafts)
}

fn details(Local { table, noise, device_notes, .. }: &Local, features: &[Feature], survey: bool) -> Details {
    let column = |((name, &place), feature): ((&String, _), &Feature)| Column {
        place,
        coefficient: Coefficient {
            feature: name.clone(),
            value: feature.coefficient,
            fallback: feature.fallback,
            scale: feature.scale,
            inference: None,
        },
        estimate: feature.inference,
    };
    let mut features: Vec<_> = table.features.iter().zip(&table.places).zip(features).map(column).collect();
    // A copy was zeroed on reading, so the estimate of the feature that was kept is for both together.
    for index in table.duplicates.iter().flat_map(|&(copy, kept)| [copy, kept]) {
        features[index].estimate = features[index].estimate.map(|_| Err(NoInterval::Duplicate));
    }
    let notes = table.notes.iter().map(|note| if survey { format!("{note:#}") } else { note.to_string() });
    Details { noise: *noise, notes: notes.chain(device_notes.clone()).collect(), features }
}

/// The results of all seats, and the fit if there was one.
pub(super) fn results(
    names: &[String],
    settings: &Settings,
    teams: usize,
    mut reports: Vec<Report>,
) -> (Results<()>, Option<Fit>) {
    reports.sort_by_key(|report| (report.seat.team, report.seat.party));
    let leading = reports.iter().position(|report| report.outcome.fit.is_some()).unwrap_or(0);
    let Outcome { census, fit, .. } = reports[leading].outcome.clone();
    let mut results = Results {
        fit: (),
        parties: names
            .iter()
            .map(|name| PartyResults { name: name.clone(), ..PartyResults::default() })
            .collect(),
        individuals: census.individuals,
        labelled: census.labelled,
        complete: census.complete,
        patterns: patterns(&reports),
        validation: validation(&reports, leading),
        violations: std::mem::take(&mut reports[leading].journal.violations),
        options: settings.options,
        confidence: settings.confidence,
        teams,
    };
    let mut adjusted = adjusted_p_values(&reports).into_iter();
    for Report { party: index, outcome, journal, further_release, details, .. } in reports {
        let party = &mut results.parties[index];
        party.traffic = party.traffic + outcome.traffic;
        party.warnings.extend(further_release);
        let Some(Details { noise, notes, features }) = details else { continue };
        (party.noise, party.notes, party.path) = (noise, notes, journal.path);
        party.overlaps = outcome.census.overlaps[..names.len()].into();
        (party.rows, party.labelled) = (party.overlaps[index].into(), outcome.census.own_labelled.into());
        party.fitting = census.fitting >> index & 1 == 1;
        if !party.fitting && !features.is_empty() {
            party
                .warnings
                .push("none of its individuals has a response, so it is left out of the fit".into());
        }
        let mut interval = |estimate: Estimate| {
            let [low, high] = estimate.interval(settings.confidence);
            let [p_value, p_holm, q_value] = adjusted.next().expect("every estimate was adjusted");
            Interval {
                estimate: estimate.value,
                std_error: estimate.std_error,
                low,
                high,
                p_value,
                p_holm,
                q_value,
            }
        };
        let placed = features.into_iter().map(|Column { place, coefficient, estimate }| {
            (
                place,
                Coefficient {
                    inference: estimate.map(|estimate| estimate.map(&mut interval)),
                    ..coefficient
                },
            )
        });
        let mut placed: Vec<_> = placed.collect();
        placed.sort_by_key(|(place, _)| *place);
        party.features = placed.into_iter().map(|(_, coefficient)| coefficient).collect();
    }
    note_shared_names(&mut results.parties);
    (results, fit)
}

/// The raw, Holm and Benjamini-Hochberg values of every estimate, in the order of the reports.
fn adjusted_p_values(reports: &[Report]) -> Vec<[f64; 3]> {
    let columns = reports.iter().flat_map(|report| &report.details).flat_map(|details| &details.features);
    let raw: Vec<_> = columns.filter_map(|column| Some(column.estimate?.ok()?.p_value())).collect();
    let (mut holm, mut q_values) = (vec![0.0; raw.len()], vec![0.0; raw.len()]);
    alb_core::adjust(&raw, &mut vec![0; raw.len()], &mut holm, &mut q_values);
    (0..raw.len()).map(|index| [raw[index], holm[index], q_values[index]]).collect()
}

/// The curves of all teams, as one fitting party saw them, in an order that does not depend on the teams.
fn validation(reports: &[Report], party: usize) -> Vec<Validated> {
    let seen = reports.iter().filter(|report| report.seat.party == party);
    let mut points: Vec<_> = seen.flat_map(|report| &report.journal.validation).copied().collect();
    points.sort_by_cached_key(|point| {
        (postcard::to_stdvec(&point.candidate).ok(), Reverse(point.lambda.to_bits()))
    });
    points.dedup();
    points
}

fn patterns(reports: &[Report]) -> Vec<Pattern> {
    let mut counts = BTreeMap::new();
    for pattern in reports.iter().flat_map(|report| &report.journal.patterns) {
        *counts.entry((pattern.holders, pattern.labelled)).or_default() += pattern.rows;
    }
    let mut patterns: Vec<_> =
        counts.into_iter().map(|((holders, labelled), rows)| Pattern { holders, labelled, rows }).collect();
    patterns.sort_by_key(|pattern| Reverse(pattern.rows));
    patterns
}

fn note_shared_names(parties: &mut [PartyResults]) {
    let (mut first_holders, mut notes) = (HashMap::new(), Vec::new());
    for (index, party) in parties.iter().enumerate() {
        let mut shared: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for Coefficient { feature, .. } in &party.features {
            let first = *first_holders.entry(feature).or_insert(index);
            if first != index {
                shared.entry(first).or_default().push(feature);
            }
        }
        notes.extend(shared.into_iter().map(|(first, features)| {
            let (other, features) = (&parties[first].name, some_of(&features));
            (
                index,
                format!("party '{other}' also has {features}: each party's column is a feature of its own"),
            )
        }));
    }
    notes.into_iter().for_each(|(index, note)| parties[index].notes.push(note));
}
