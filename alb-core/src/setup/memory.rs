//! The memory that a party lends to a fit.

use crate::inference::intervals;
use crate::inference::pilot::Folds;
use crate::model::predictors::PredictorStore;
use crate::model::selection;
use crate::model::small::SmallModels;
use crate::numeric::arena::{LINE, larger, misalignment, total};
use crate::privacy::released::stride;
use crate::setup::{prepare, runs};
use crate::solver::batch;
use crate::types::bounds::{MAX_BATCH, MAX_COMPONENTS};
use crate::types::options::{Limits, Options};
use crate::types::shape::Shape;
use crate::wire::channel;

impl Shape {
    /// The length of [`Records::values`](crate::Records::values).
    pub const fn values_len(&self, options: &Options) -> usize {
        stride(self.rows, options.exact_within).saturating_mul(self.features).saturating_add(LINE - 1)
    }

    /// A feature's column in `values` after a fit: standardized, perturbed, and with the rows in a new order.
    pub fn column<'v>(&self, values: &'v [f64], options: &Options, feature: usize) -> &'v [f64] {
        &values[misalignment(values) + feature * stride(self.rows, options.exact_within)..][..self.rows]
    }

    /// The length of the workspace.
    pub const fn workspace_len(&self, options: &Options) -> usize {
        let lanes = lanes(self.limits, options);
        let channel = channel::workspace(self.rows, self.limits.batch, self.parties);
        let discom = match options.estimator {
            #[cfg(feature = "discom")]
            crate::types::options::Estimator::Discom => larger(
                crate::estimators::discom::workspace(self.features, lanes),
                crate::inference::published::workspace(self, options),
            ),
            _ => 0,
        };
        // Intervals need no more lanes than columns, and their buffers take the place of the others.
        let stage = larger(
            total(&[self.fitters_len(options, lanes), discom]),
            total(&[self.fitters_len(options, self.limits.batch), intervals::workspace(self)]),
        );
        let stages = total(&[
            channel.saturating_mul(self.limits.channels.saturating_sub(1)),
            PredictorStore::workspace(self, options).saturating_mul(self.limits.channels),
            Folds::workspace(self.features),
            stage,
        ]);
        let fitting = total(&[selection::kept(self), larger(selection::temporary(self), stages)]);
        total(&[
            LINE - 1,
            channel,
            prepare::kept(self, options),
            larger(prepare::temporary(self, options), fitting),
        ])
    }

    /// The workspace of a stage's fitters, with so many lanes each.
    const fn fitters_len(&self, options: &Options, lanes: usize) -> usize {
        let batch = batch::workspace(self, stride(self.rows, options.exact_within), lanes, options.family);
        let models = SmallModels::workspace(self, options, runs::extended(self.rows, options));
        total(&[batch, models]).saturating_mul(self.limits.channels)
    }
}

/// The problems that a batch has room for while it fits folds.
pub const fn lanes(limits: Limits, options: &Options) -> usize {
    let lanes = larger(larger(limits.batch, options.folds), MAX_COMPONENTS);
    if lanes < MAX_BATCH { lanes } else { MAX_BATCH }
}
