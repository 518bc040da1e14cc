//! What a seat's summary shows to another site, and the checks on one that comes from there.

use super::{Details, SeatSummary};
use crate::party::journal::Journal;
use alb_core::{Endpoint, MAX_SIZE, Outcome, SampleCounts};

/// Far more than any count of a fit, and little enough for sums not to overflow.
const MOST_COUNTED: u64 = 1 << 48;

impl SeatSummary {
    /// Without `publish`, nothing about single features. Notes and warnings can quote the data, and never leave.
    pub fn for_other_sites(&self, publish: bool) -> Self {
        // Every field is named, so that a new one cannot leave a site unnoticed.
        let Self { party, seat, outcome, journal, further_release: _, details } = self;
        let Journal {
            patterns,
            validation,
            path,
            violations,
            differences,
            hazards,
            tests,
            assessment,
            own: _,
            analysed: _,
        } = journal;
        let journal = Journal {
            patterns: patterns.clone(),
            validation: validation.clone(),
            path: if publish { path.clone() } else { Vec::new() },
            violations: violations.clone(),
            differences: differences
                .iter()
                .filter(|(_, feature, _)| publish || feature.is_none())
                .copied()
                .collect(),
            hazards: hazards.clone(),
            tests: tests.clone(),
            assessment: assessment.clone(),
            own: Vec::new(),
            analysed: Default::default(),
        };
        let details =
            details.as_ref().map(|Details { noise, notes: _, warnings: _, features, by_place }| Details {
                noise: *noise,
                notes: Vec::new(),
                warnings: Vec::new(),
                features: if publish { features.clone() } else { Vec::new() },
                by_place: *by_place,
            });
        Self { party: *party, seat: *seat, outcome: outcome.clone(), journal, further_release: None, details }
    }

    /// Whether this can be the summary of `seat`, which belongs to `party` out of `parties`, in the same fit as `own`.
    /// No check can show that its coefficients are right.
    pub fn is_sound(&self, seat: Endpoint, [party, parties]: [usize; 2], own: &Self) -> bool {
        let Outcome { counts, events, fit, traffic } = &self.outcome;
        let totals =
            |counts: &SampleCounts| (counts.fitting, counts.individuals, counts.labelled, counts.complete);
        let features = self.details.as_ref().map_or(&[][..], |details| &details.features);
        let mut on_path = self.journal.path.iter().flat_map(|point| &point.coefficients);
        let estimates = features.iter().filter_map(|feature| feature.estimate?.ok());
        // As bytes, a score that is NaN at both equals itself.
        let bytes = |fit| postcard::to_stdvec(fit).ok();
        [
            (self.party, self.seat, self.details.is_some()) == (party, seat, seat.party < parties),
            self.further_release.is_none()
                && self.details.iter().all(|details| details.notes.is_empty() && details.warnings.is_empty()),
            counts.overlaps.len() == seat.parties && totals(counts) == totals(&own.outcome.counts),
            *events == own.outcome.events,
            fit.is_some() == (counts.fitting >> seat.party & 1 == 1),
            fit.as_ref()
                .zip(own.outcome.fit.as_ref())
                .is_none_or(|(theirs, ours)| bytes(theirs) == bytes(ours)),
            self.journal.differences.iter().all(|&(block, _, by)| block < parties && by.is_finite()),
            self.journal.hazards.iter().all(|point| (point.time + point.hazard + point.fallback).is_finite()),
            self.journal.tests.iter().flat_map(|(_, result)| result).all(|test| {
                (0.0..f64::INFINITY).contains(&test.statistic) && test.df > 0.0 && test.df <= MAX_SIZE as f64
            }),
            self.journal.assessment.as_ref().is_none_or(|theirs| theirs.is_sound(own.outcome.counts.fitting)),
            fit.is_none() || own.outcome.fit.is_none() || self.journal.assessment == own.journal.assessment,
            on_path.all(|&(feature, value)| feature < features.len() && value.is_finite()),
            self.journal.patterns.iter().all(|pattern| pattern.holders & !counts.fitting == 0),
            self.journal.patterns.iter().fold(0, |all: usize, pattern| all.saturating_add(pattern.rows))
                <= counts.overlaps.get(seat.party).map_or(0, |&rows| rows as usize),
            [traffic.messages, traffic.bytes, traffic.sweep_bytes, traffic.sweeps, traffic.rounds]
                .iter()
                .all(|&count| count <= MOST_COUNTED),
            features
                .iter()
                .all(|feature| (feature.coefficient.value * feature.coefficient.scale).is_finite()),
            estimates.into_iter().all(|estimate| (estimate.value / estimate.std_error).is_finite()),
        ]
        .into_iter()
        .all(|holds| holds)
    }
}
