//! Brings the seats' results together, once, at the end.

#[cfg(feature = "sites")]
mod shared;

use super::journal::Journal;
use super::prepared::Party;
use super::seat::Finished;
use super::tally::Marks;
use crate::model::part::Draft;
use crate::types::names::some_of;
use crate::types::note::notes_and_warnings;
use crate::types::numbers::counted;
use crate::types::results::{
    ChiSquared, Coefficient, Difference, GroupTest, Interval, PartyResults, Pattern, Related, Results,
    Validated,
};
use crate::types::settings::Settings;
use alb_core::{Endpoint, Estimate, Feature, Fit, Involved, NoInterval, Outcome};
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

/// What one seat tells process 0. None of it is about an individual.
#[derive(Serialize, Deserialize)]
pub(crate) struct SeatSummary {
    party: usize,
    seat: Endpoint,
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
    warnings: Vec<String>,
    /// Sorted by name.
    features: Vec<FeatureResult>,
    /// Whether the core had them in the order of their places instead, as on a device.
    by_place: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct FeatureResult {
    place: usize,
    coefficient: Coefficient,
    estimate: Option<Result<Estimate, NoInterval>>,
}

impl SeatSummary {
    /// A bit for each party in the fit.
    pub fn fitting(&self) -> u64 {
        self.outcome.counts.fitting
    }
}

/// Splits what this process's seats ended with into what is sent and what stays. A check's notes leave out
/// no name.
pub(crate) fn summarize(
    locals: &[Party],
    finished: Vec<Finished>,
    check_only: bool,
) -> (Vec<SeatSummary>, Vec<Draft>) {
    let mut drafts = Vec::new();
    let summary = |Finished { party, seat, outcome, features, journal, further_release, draft }| {
        drafts.extend(draft);
        let local = locals.iter().find(|local| seat.team == 0 && local.index == seat.party);
        let details = local.map(|local| details(local, &features, &journal.analysed, check_only));
        SeatSummary { party, seat, outcome, journal, further_release, details }
    };
    (finished.into_iter().map(summary).collect(), drafts)
}

fn details(
    Party { index: party, table, noise, notes: further, selection, tally, .. }: &Party,
    features: &[Feature],
    analysed: &Marks,
    check_only: bool,
) -> Details {
    // Exact counts would undo some of what the noise hides.
    let described = tally.describe(table, Some(analysed).filter(|_| *noise == 0.0));
    let column = |(index, (feature, (observed, indicator))): (usize, (&Feature, _))| FeatureResult {
        place: table.places[index],
        coefficient: Coefficient {
            feature: table.features[index].clone(),
            value: feature.coefficient,
            fallback: feature.fallback,
            scale: feature.scale,
            inference: None,
            depends_on: Vec::new(),
            adjusted: selection.adjusted.binary_search(&index).is_ok(),
            observed,
            indicator,
        },
        estimate: feature.inference,
    };
    let mut features: Vec<_> = features.iter().zip(described).enumerate().map(column).collect();
    // A copy was zeroed on reading, so the estimate of the feature that was kept is for both together.
    let mut twins = BTreeMap::<_, Vec<_>>::new();
    for (index, twin) in table.duplicates.iter().flat_map(|&(copy, kept)| [(copy, kept), (kept, copy)]) {
        twins.entry(index).or_default().push((*party, twin));
    }
    for (index, twins) in twins {
        let reason = NoInterval::Dependent(Involved::new(twins.into_iter()));
        features[index].estimate = features[index].estimate.map(|_| Err(reason));
    }
    let [mut notes, warnings] = notes_and_warnings(&table.notes, check_only);
    notes.extend_from_slice(further);
    Details { noise: *noise, notes, warnings, features, by_place: table.ids.is_empty() }
}

/// The results of these seats, and the fit if there was one.
pub(crate) fn results(
    names: &[String],
    settings: &Settings,
    teams: usize,
    mut summaries: Vec<SeatSummary>,
) -> (Results<()>, Option<Fit>) {
    summaries.sort_by_key(|summary| (summary.seat.team, summary.seat.party));
    name_dependences(names, &mut summaries);
    let leading = summaries.iter().position(|summary| summary.outcome.fit.is_some()).unwrap_or(0);
    let Outcome { counts, events, fit, .. } = summaries[leading].outcome.clone();
    let mut results = Results {
        fit: (),
        parties: names
            .iter()
            .map(|name| PartyResults { name: name.clone(), ..PartyResults::default() })
            .collect(),
        individuals: counts.individuals,
        labelled: counts.labelled,
        complete: counts.complete,
        events,
        event_value: settings.event_value.clone(),
        patterns: patterns(&summaries),
        validation: validation(&summaries, summaries[leading].seat.party),
        violations: std::mem::take(&mut summaries[leading].journal.violations),
        hazards: std::mem::take(&mut summaries[leading].journal.hazards),
        tests: tests(settings, &summaries[leading].journal),
        adjust: settings.adjust.clone(),
        assessment: summaries[leading].journal.assessment.take(),
        options: settings.options,
        confidence: settings.confidence,
        from_site: false,
        key_folder: settings.noise.keys.chosen_folder().map(Into::into),
        spelling: Default::default(),
        teams,
    };
    let mut adjusted = adjusted_p_values(&summaries).into_iter();
    for SeatSummary { party: index, outcome, journal, further_release, details, .. } in summaries {
        let party = &mut results.parties[index];
        party.traffic = party.traffic + outcome.traffic;
        party.warnings.extend(further_release);
        if let differing @ 1.. = outcome.counts.differing_responses {
            party.warnings.push(format!(
                "its response differs from an earlier site's for {}. The fit has used the earlier site's, and the \
                 other sites have not been told",
                counted(differing, "individual", "individuals")
            ));
        }
        let Some(Details { noise, notes, warnings, features, .. }) = details else { continue };
        party.warnings.extend(warnings);
        (party.noise, party.notes, party.path) = (noise, notes, journal.path);
        party.overlaps = outcome.counts.overlaps[..names.len()].into();
        (party.rows, party.labelled) = (party.overlaps[index].into(), outcome.counts.own_labelled.into());
        party.fitting = counts.fitting >> index & 1 == 1;
        if !party.fitting && !features.is_empty() {
            party
                .warnings
                .push("none of its individuals has a response, so it is left out of the fit".into());
        }
        let difference = |(block, place, difference)| {
            let feature = features.iter().find(|feature| Some(feature.place) == place);
            Difference {
                block,
                feature: feature.map(|feature| feature.coefficient.feature.clone()),
                difference,
            }
        };
        party.differences = journal.differences.into_iter().map(difference).collect();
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
        let placed = features.into_iter().map(|FeatureResult { place, coefficient, estimate }| {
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

fn tests(settings: &Settings, journal: &Journal) -> Vec<GroupTest> {
    let test = |(group, names): (usize, &Vec<String>)| {
        let (_, result) = journal.tests.iter().find(|(other, _)| *other == group)?;
        let result =
            result.map(|test| ChiSquared { statistic: test.statistic, df: test.df, p_value: test.p_value() });
        Some(GroupTest { group: names.join(","), result })
    };
    settings.tests.iter().enumerate().filter_map(test).collect()
}

/// Puts names to the features that others depend on, as far as their parties are among the summaries.
fn name_dependences(parties: &[String], summaries: &mut [SeatSummary]) {
    let name = |party: usize, index: usize| {
        let of_party = summaries.iter().filter(|summary| summary.party == party);
        let Details { features, by_place, .. } = of_party.flat_map(|summary| &summary.details).next()?;
        let feature = if *by_place {
            features.iter().find(|feature| feature.place == index)
        } else {
            features.get(index)
        };
        Some(feature?.coefficient.feature.clone())
    };
    let mut named = Vec::new();
    for (seat, summary) in summaries.iter().enumerate() {
        for (index, feature) in summary.details.iter().flat_map(|details| &details.features).enumerate() {
            let Some(Err(NoInterval::Dependent(involved))) = feature.estimate else { continue };
            let related = involved.named().map(|(party, feature)| Related {
                party: parties.get(party).filter(|_| party != summary.party).cloned(),
                feature: name(party, feature),
            });
            named.push((seat, index, related.collect()));
        }
    }
    for (seat, index, related) in named {
        if let Some(details) = &mut summaries[seat].details {
            details.features[index].coefficient.depends_on = related;
        }
    }
}

/// The raw, Holm and Benjamini-Hochberg values of every estimate, in the order of the summaries.
fn adjusted_p_values(summaries: &[SeatSummary]) -> Vec<[f64; 3]> {
    let columns = summaries.iter().flat_map(|summary| &summary.details).flat_map(|details| &details.features);
    let raw: Vec<_> = columns.filter_map(|column| Some(column.estimate?.ok()?.p_value())).collect();
    let (mut holm, mut q_values) = (vec![0.0; raw.len()], vec![0.0; raw.len()]);
    alb_core::adjust(&raw, &mut vec![0; raw.len()], &mut holm, &mut q_values);
    (0..raw.len()).map(|index| [raw[index], holm[index], q_values[index]]).collect()
}

/// The curves of all teams, as one fitting party saw them, in an order that does not depend on the teams.
fn validation(summaries: &[SeatSummary], party: usize) -> Vec<Validated> {
    let seen = summaries.iter().filter(|summary| summary.seat.party == party);
    let mut points: Vec<_> = seen.flat_map(|summary| &summary.journal.validation).copied().collect();
    points.sort_by_cached_key(|point| {
        (postcard::to_stdvec(&point.candidate).ok(), Reverse(point.lambda.to_bits()))
    });
    points.dedup();
    points
}

fn patterns(summaries: &[SeatSummary]) -> Vec<Pattern> {
    let mut counts = BTreeMap::new();
    for pattern in summaries.iter().flat_map(|summary| &summary.journal.patterns) {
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
