//! Selection scores: each party finds those of its features that tell who has another block, given the response.
//!
//! With these among the scores, who holds a row depends only on what the small model knows of it.

use crate::data::layout::{PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::model::scores::{MAX_SELECTION, Score, selection_slots};
use crate::numeric::arena::{Arena, LINE, piece, total};
use crate::numeric::dense::Cholesky;
use crate::numeric::kernels::{stripes, sum};
use crate::numeric::scalar::each;
use crate::privacy::released::{Predictor, ReleasedBuffer, stride};
use crate::types::bounds::MAX_PARTIES;
use crate::types::error::Error;
use crate::types::observer::Event;
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::message::Kind;

/// Groups of fewer rows are not compared.
const LEAST_GROUP: usize = 10;

/// The most features in a score.
const MOST_FEATURES: usize = 8;

/// The regression that finds them also has an intercept, the response and, for survival, its time.
const COVARIATES: usize = 3;
const TERMS: usize = COVARIATES + MOST_FEATURES;

/// A score is dropped if the party's stronger ones leave less than this share of its variance.
const LEAST_NEW: f64 = 0.01;

pub struct Selection<'a> {
    pub scores: heapless::Vec<Score, MAX_SELECTION>,
    /// One column for each, with unit variance on its party's rows.
    pub values: &'a [f32],
}

impl Selection<'_> {
    pub fn none() -> Self {
        Self { scores: heapless::Vec::new(), values: &[] }
    }
}

/// A score that this party has found.
struct Found {
    terms: heapless::Vec<(u32, f32), MOST_FEATURES>,
    /// The test statistic of its first feature.
    strength: f32,
}

pub const fn kept(shape: &Shape) -> usize {
    piece::<f32>(selection_slots(shape.parties).saturating_mul(stride(shape.rows, false)))
}

pub const fn temporary(shape: &Shape) -> usize {
    total(&[
        piece::<f64>(stride(shape.rows, false))
            .saturating_mul(COVARIATES + 2 + selection_slots(shape.parties)),
        piece::<f64>(shape.features),
    ])
}

/// Finds the scores of all parties, and exchanges their values.
pub async fn find<'a, L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    arena: &mut Arena<'a>,
) -> Result<Selection<'a>, Error> {
    let PreparedData { block, layout, .. } = data;
    compare_responses(data);
    let slots = selection_slots(channel.endpoint.parties);
    let (kept, arena) = (arena.take::<f32>(slots * block.padded), &mut arena.temporary());
    let mut values = ReleasedBuffer::unwritten(arena.take(slots * block.padded));
    let mut search = Search::new(data, arena);
    let mut found = heapless::Vec::<Found, MAX_SELECTION>::new();
    for other in each(layout.fitting).filter(|&other| other != layout.party) {
        if let Some(score) = search.run(other) {
            let place = found.partition_point(|stronger| stronger.strength >= score.strength);
            if place < found.capacity() {
                found.truncate(found.capacity() - 1);
                let _ = found.insert(place, score);
            }
        }
    }
    let mut own = 0;
    for score in &found {
        own += usize::from(own < slots && search.add_if_new(score, own, &mut values));
    }

    // Each party gets a slot for its strongest score, then for its second, and so on.
    let (mut wanted, mut granted, mut free) = ([0u8; MAX_PARTIES], [0u8; MAX_PARTIES], slots);
    channel.all_gather(&(own as u8), |party, &count| wanted[party] = count).await?;
    for (turn, party) in
        (0..slots as u8).flat_map(|turn| each(layout.fitting).map(move |party| (turn, party)))
    {
        if free > 0 && turn < wanted[party] {
            (granted[party], free) = (turn + 1, free - 1);
        }
    }
    let parties = each(layout.fitting).flat_map(|party| (0..granted[party]).map(move |_| party as u8));
    let scores: heapless::Vec<_, _> =
        (0..).zip(parties).map(|(slot, party)| Score::Selection { slot, party }).collect();
    let first = scores.iter().take_while(|score| score.party() < layout.party).count();
    values.rows_mut().copy_within(..usize::from(granted[layout.party]) * block.padded, first * block.padded);

    for (slot, score) in scores.iter().enumerate() {
        let start = slot * block.padded;
        if score.party() == layout.party {
            for peer in channel.peers() {
                let column = values.released().part(start..start + block.padded);
                let len =
                    channel.compose(|body| layout.write_shared(body, column, peer, RowSet::LABELLED))?;
                channel.send(peer, Kind::Selection, len).await?;
            }
        } else {
            let mut message = channel.receive(score.party(), Kind::Selection).await?;
            layout.read_shared(&mut message, (&mut values, start), score.party(), RowSet::LABELLED)?;
            message.finish()?;
        }
    }
    kept.iter_mut()
        .zip(&values.released()[..scores.len() * block.padded])
        .for_each(|(kept, &value)| *kept = value as f32);
    Ok(Selection { scores, values: kept })
}

/// Tells the observer how far the response of this party's individuals lies from that of the others, if that is
/// more than chance.
fn compare_responses(data: &PreparedData) {
    let PreparedData { layout, observer, .. } = data;
    let (all, own) = (layout.totals_of(RowSet::LABELLED), layout.own().class(PARTIAL).end);
    let (held, lacking, mean) = (own as f64, all.count - own as f64, all.sum / all.count);
    let spread = libm::sqrt(all.squares / all.count - mean * mean);
    let difference = (sum(&layout.response[..own]) / held - mean) * all.count / (lacking * spread);
    let statistic = difference.abs() * libm::sqrt(held * lacking / all.count);
    if held.min(lacking) >= LEAST_GROUP as f64 && statistic >= bound(layout.fitting.count_ones().into()) {
        observer(Event::HoldersDiffer { block: layout.party, feature: None, difference });
    }
}

/// A test statistic that chance passes in under one study in twenty, among so many comparisons.
fn bound(comparisons: f64) -> f64 {
    libm::sqrt(2.0 * libm::log(comparisons) + 4.0)
}

/// Forward selection in a linear regression of having a block, on this party's labelled rows.
struct Search<'s> {
    data: &'s PreparedData<'s>,
    rows: usize,
    covariates: [&'s mut [f64]; COVARIATES],
    left: &'s mut [f64],
    predictor: Predictor<'s>,
    products: &'s mut [f64],
}

impl<'s> Search<'s> {
    fn new(data: &'s PreparedData, arena: &mut Arena<'s>) -> Self {
        let (rows, padded) = (data.layout.own().class(PARTIAL).end, data.block.padded);
        let [ones, response, time] = core::array::from_fn(|_| arena.zeroed::<f64>(rows));
        ones.fill(1.0);
        response.copy_from_slice(&data.layout.response[..rows]);
        time.iter_mut().zip(data.timeline.moments).for_each(|(time, moment)| *time = moment.earlier.into());
        let (left, predictor) = (arena.zeroed(padded), Predictor::new(arena, padded));
        Self {
            data,
            rows,
            covariates: [ones, response, time],
            left,
            predictor,
            products: arena.take(data.block.features),
        }
    }

    /// Leaves the residuals of the regression on the covariates and some features, and returns its slopes.
    fn regress(&mut self, other: usize, features: &[u32]) -> [f64; TERMS] {
        let PreparedData { block, layout, .. } = self.data;
        let term = |place: usize| match place.checked_sub(COVARIATES) {
            None => &self.covariates[place][..],
            Some(place) => &block.column(features[place] as usize)[..self.rows],
        };
        let (left, terms, mut slopes) =
            (&mut self.left[..self.rows], COVARIATES + features.len(), [0.0; TERMS]);
        left.fill(0.0);
        layout.shared_in_set(other, RowSet::LABELLED).for_each(|row| left[row] = 1.0);
        (0..terms).for_each(|place| slopes[place] = block.kernels.dot(left, term(place)));
        Cholesky::new(&mut [0.0; TERMS * TERMS], terms, |a, b| block.kernels.dot(term(a), term(b)))
            .solve(&mut slopes);
        (0..terms).for_each(|place| block.kernels.add_scaled(left, -slopes[place], term(place), 0.0));
        slopes
    }

    /// The feature that goes best with the residuals, and its test statistic.
    fn strongest(&mut self) -> (u32, f64) {
        let block = &self.data.block;
        self.products.fill(0.0);
        for rows in stripes(self.rows.next_multiple_of(LINE)) {
            block.kernels.products(
                block.columns(),
                None,
                &rows,
                &mut [(&self.left[rows.clone()], &mut *self.products)],
            );
        }
        let squares = block.kernels.dot(self.left, self.left);
        let statistics =
            self.products.iter().zip(block.noise).map(|(product, noise)| product * product / (1.0 + noise));
        let (feature, square) = largest(statistics);
        (feature, libm::sqrt(square / squares))
    }

    /// The feature whose square goes best with the residuals, as when its extreme values are followed up.
    fn most_spread(&self) -> (u32, f64) {
        let (block, left) = (&self.data.block, &self.left[..self.rows]);
        let statistic = |feature: usize| {
            let (mut sums, column) = ([[0.0; LINE]; 2], &block.column(feature)[..self.rows]);
            let variance = 1.0 + block.noise[feature];
            block.kernels.widened(
                #[inline(always)]
                || {
                    for (values, left) in column.as_chunks::<LINE>().0.iter().zip(left.as_chunks::<LINE>().0)
                    {
                        for place in 0..LINE {
                            let term = (values[place] * values[place] - variance) * left[place];
                            sums[0][place] += term;
                            sums[1][place] += term * term;
                        }
                    }
                },
            );
            sum(&sums[0]) * sum(&sums[0]) / sum(&sums[1])
        };
        let (feature, square) = largest((0..block.features).map(statistic));
        (feature, libm::sqrt(square))
    }

    /// Looks for features in which the holders of another block differ, and tells the observer of them.
    fn run(&mut self, other: usize) -> Option<Found> {
        let PreparedData { block, layout, observer, .. } = self.data;
        let holders = layout.overlap(other).count(RowSet::LABELLED) as usize;
        if holders.min(self.rows - holders) < LEAST_GROUP {
            return None;
        }
        let comparisons = self.data.features * f64::from(layout.fitting.count_ones() - 1);
        let bound = bound(comparisons);
        let (mut features, mut strength) = (heapless::Vec::<u32, MOST_FEATURES>::new(), 0.0f64);
        let slopes = loop {
            let slopes = self.regress(other, &features);
            // A feature can also separate the groups entirely.
            if features.is_full() || block.kernels.dot(self.left, self.left) < 1e-9 {
                break slopes;
            }
            let (feature, statistic) = self.strongest();
            if statistic < bound || features.contains(&feature) {
                break slopes;
            }
            strength = strength.max(statistic);
            features.extend([feature]);
        };
        let mut terms: heapless::Vec<_, _> = features
            .iter()
            .zip(&slopes[COVARIATES..])
            .map(|(&feature, &slope)| (feature, slope as f32))
            .collect();
        if terms.is_empty() {
            let (feature, statistic) = self.most_spread();
            terms.extend((statistic >= bound).then_some((feature, 1.0)));
            strength = statistic;
        }
        for &(feature, _) in &terms {
            let column = &block.column(feature as usize)[..self.rows];
            let held: f64 = layout.shared_in_set(other, RowSet::LABELLED).map(|row| column[row]).sum();
            let difference = held / holders as f64 - (sum(column) - held) / (self.rows - holders) as f64;
            observer(Event::HoldersDiffer { block: other, feature: Some(feature as usize), difference });
        }
        (!terms.is_empty()).then_some(Found { terms, strength: strength as f32 })
    }

    /// Writes what a score adds to the earlier ones into a slot, unless that is next to nothing.
    fn add_if_new(&mut self, score: &Found, slot: usize, values: &mut ReleasedBuffer) -> bool {
        let (block, rows) = (&self.data.block, self.rows);
        self.predictor.clear(0..block.padded);
        let terms = score.terms.iter().map(|&(feature, slope)| (feature as usize, slope.into()));
        self.predictor.add(block, 0..block.padded, terms);
        let (earlier, new) = values.rows_mut().split_at_mut(slot * block.padded);
        let new = &mut new[..rows];
        new.copy_from_slice(&self.predictor.released(block)[..rows]);
        let whole = block.kernels.dot(new, new);
        for earlier in earlier.chunks(block.padded) {
            let slope = block.kernels.dot(new, &earlier[..rows]) / rows as f64;
            block.kernels.add_scaled(new, -slope, earlier, 0.0);
        }
        let left = block.kernels.dot(new, new);
        let scale = libm::sqrt(rows as f64 / left);
        new.iter_mut().for_each(|value| *value *= scale);
        left > LEAST_NEW * whole
    }
}

/// The place of the largest number, and that number. NaN counts as zero.
fn largest(numbers: impl Iterator<Item = f64>) -> (u32, f64) {
    (0..).zip(numbers).fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}
