//! How precision columns are found in a study, which depends on how far its rows outnumber its features.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::numeric::arena::{Arena, LINE, piece, total};
use crate::numeric::dense::Cholesky;
use crate::numeric::kernels::{Columns, Product, STRIPE, TILE_VECTORS, stripes};
use crate::types::error::Error;
use crate::types::options::{Estimator, Family, Options};
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;

/// A party factors its own covariance matrix if it has at most this many features for every ten rows, and in all.
const FEATURES_PER_TEN_ROWS: usize = 6;
const MOST_FACTORED: usize = 2048;

/// The highest [`Plan::load`] at which columns have no penalty.
pub const MOST_LOAD: f64 = 0.4;

/// The rows that intervals rest on.
pub fn interval_rows(options: &Options) -> RowSet {
    if options.estimator == Estimator::CompleteCase { RowSet::COMPLETE } else { RowSet::EVERYONE }
}

/// One solve and some refinements, of which noise calls for more.
pub fn steps(data: &PreparedData, refinements: f64) -> usize {
    1 + libm::round(refinements * data.inflation()) as usize
}

const fn can_factor(features: usize, rows: usize) -> bool {
    features <= MOST_FACTORED && 10 * features <= FEATURES_PER_TEN_ROWS.saturating_mul(rows)
}

/// The same at all parties.
#[derive(Clone, Copy)]
pub struct Plan {
    /// The rows whose covariances the columns invert.
    pub rows: RowSet,
    /// The most features for each row that any party's part of a column rests on: the sum over all parties of their
    /// features over their rows in common with it.
    pub load: f64,
    /// Whether that is low enough, and the complete rows are enough, for columns without a penalty.
    pub is_exact: bool,
    /// Whether the complete rows alone could give exact columns.
    pub has_enough_complete: bool,
    /// Whether no row lacks a block.
    pub is_complete: bool,
}

impl Plan {
    pub async fn agree<L: Link>(
        channel: &mut Channel<'_, L>,
        data: &PreparedData<'_>,
    ) -> Result<Self, Error> {
        let PreparedData { block, layout, options, .. } = data;
        let (labelled, mut load) = (interval_rows(options).labelled(), 0.0);
        let (mut factored, mut is_complete) = (data.noise == 0.0, true);
        let add = |party: usize, &features: &usize| {
            let held = layout.held(party).count(labelled);
            load += features as f64 / layout.overlap(party).count(labelled);
            factored &= can_factor(features, held as usize);
            is_complete &= held == layout.held(party).count(RowSet::COMPLETE);
        };
        channel.all_gather(&block.features, add).await?;
        let mut load = [load];
        channel.max(&mut load).await?;
        let has_enough_complete = factored
            && 10.0 * data.features
                <= FEATURES_PER_TEN_ROWS as f64 * layout.totals_of(RowSet::COMPLETE).count;
        // Covariances from different rows can be nearly singular at any load, and only complete rows can then stand in.
        let is_exact = has_enough_complete && load[0] <= MOST_LOAD;
        // Unlabelled rows steady a penalized column, but have no weight in a logistic or Cox model.
        let rows =
            if !is_exact && options.family == Family::Gaussian { interval_rows(options) } else { labelled };
        Ok(Self { rows, load: load[0], is_exact, has_enough_complete, is_complete })
    }
}

pub const fn workspace(shape: &Shape) -> usize {
    let features = if can_factor(shape.features, shape.rows) { shape.features } else { 0 };
    let stripe = if shape.rows < STRIPE { shape.rows.next_multiple_of(LINE) } else { STRIPE };
    total(&[piece::<f64>(features * features), piece::<f64>(TILE_VECTORS * stripe)])
}

/// Factors this party's own covariance matrix on the plan's rows, if it has enough of them and nobody has noise.
/// `weights` is empty, or has one for each labelled row.
pub fn factor_own<'a>(
    data: &PreparedData,
    plan: &Plan,
    weights: &[f64],
    arena: &mut Arena<'a>,
) -> Option<Cholesky<'a>> {
    let PreparedData { block, layout, .. } = data;
    let (size, rows) = (block.features, layout.own().count(plan.rows) as usize);
    if data.noise > 0.0 || !can_factor(size, rows) {
        return None;
    }
    let gram = arena.zeroed::<f64>(size * size);
    let room = arena.temporary().take::<f64>(TILE_VECTORS * STRIPE.min(block.padded));
    let scale = 1.0 / weights.get(..rows).map_or(rows as f64, |weights| weights.iter().sum());
    for stripe in stripes(rows.next_multiple_of(LINE)) {
        let used = stripe.start..stripe.end.min(rows);
        for (tile, sums) in gram.chunks_mut(TILE_VECTORS * size).enumerate() {
            let first = tile * TILE_VECTORS;
            let mut batch = heapless::Vec::<Product, TILE_VECTORS>::new();
            for ((feature, sums), vector) in
                (first..).zip(sums.chunks_mut(size)).zip(room.chunks_mut(stripe.len()))
            {
                let column =
                    (&block.column(feature)[used.clone()], weights.get(used.start..).unwrap_or_default());
                vector.fill(0.0);
                block.kernels.add_weighted(vector, scale, column, 0.0);
                let _ = batch.push((vector, &mut sums[first..]));
            }
            let Columns { values, stride } = block.columns();
            block.kernels.products(
                Columns { values: &values[first * stride..], stride },
                None,
                &stripe,
                &mut batch,
            );
        }
    }
    let mut factor = None;
    block.kernels.widened(
        #[inline(always)]
        || factor = Some(Cholesky::in_place(gram, size)),
    );
    factor
}
