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

    /// Hands what that party has written to `take`, a few ascending rows at a time.
    pub fn read_rounded(
        &self,
        (message, kernels): (&mut Reader, Kernels),
        party: usize,
        set: RowSet,
        mut take: impl FnMut(&[u32], &[f64]),
    ) -> Result<(), Error> {
        let rounding = message.value()?;
        // A device has room for one copy of the unpacking only.
        #[cfg(not(target_pointer_width = "64"))]
        let mut take: &mut dyn FnMut(&[u32], &[f64]) = &mut take;
        let mut runs = self.shared_runs(party, set).filter(|_| rounding != Rounding::Nothing);
        runs.try_for_each(|rows| message.rounded(kernels, (rounding, rows), &mut take))
    }
}
