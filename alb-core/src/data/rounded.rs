//! Rounded vectors in messages, on the rows that two parties share.

use crate::data::layout::{Layout, RowSet};
use crate::numeric::kernels::Kernels;
use crate::privacy::released::Released;
use crate::types::error::Error;
use crate::wire::message::{Reader, Writer};
use crate::wire::rounding::Rounding;

impl Layout<'_> {
    /// Appends a vector's rounding and, unless that leaves nothing, its entries on the rows of a row set that a party
    /// shares.
    pub fn write_rounded(
        &self,
        (body, kernels): (&mut Writer, Kernels),
        (values, rounding): (Released, Rounding),
        party: usize,
        set: RowSet,
    ) -> Result<(), Error> {
        body.value(&rounding)?;
        let mut runs = self.shared_runs(party, set).filter(|_| rounding != Rounding::Nothing);
        runs.try_for_each(|rows| body.rounded(kernels, (values, rounding), rows))
    }

    /// Adds a multiple of what that party has written to each of two vectors, times the rows' `weights` if there are
    /// any.
    pub fn add_rounded(
        &self,
        (message, kernels): (&mut Reader, Kernels),
        (party, set, weights): (usize, RowSet, &[f64]),
        mut sums: [(&mut [f64], f64); 2],
    ) -> Result<(), Error> {
        let rounding = message.value()?;
        for rows in self.shared_runs(party, set).filter(|_| rounding != Rounding::Nothing) {
            message.add_rounded(kernels, (rounding, rows, weights), &mut sums)?;
        }
        Ok(())
    }
}
