//! Perturbs a party's table for a fit.

use super::ledger::{Column, Ledger};
use crate::party::prepared::{Party, Perturbed};
use crate::party::selection::Selection;
use crate::party::tally::Tally;
use crate::table::perturbed::Origin;
use crate::table::training::Table;
use crate::types::error::Error;
use crate::types::settings::Settings;
use alb_core::{ColumnNoise, Family};
use std::collections::BTreeMap;

/// A file's responses by their IDs, with the noise level that they get.
struct Responses {
    by_id: BTreeMap<String, f64>,
    level: f64,
}

impl Party {
    /// Replaces the values of one file's `blocks` that have a key by their releases, and records those. The file has one
    /// response, which is released once for all its blocks, at the highest of their levels.
    ///
    /// A check sends only responses, so it leaves the features free for another level.
    pub fn perturb(blocks: &mut [&mut Self], settings: &Settings, check_only: bool) -> Result<(), Error> {
        let gets_noise =
            settings.options.family == Family::Gaussian && blocks.iter().any(|block| block.key.is_some());
        let exact = blocks.iter().filter(|_| gets_noise).flat_map(|block| block.table.responses());
        let mut responses = Responses {
            by_id: exact.map(|(id, response)| (id.to_owned(), response)).collect(),
            level: blocks.iter().map(|block| block.noise).fold(0.0, f64::max),
        };
        for (turn, block) in blocks.iter_mut().filter(|block| block.key.is_some()).enumerate() {
            block.perturb_block(settings, (turn == 0).then_some(&mut responses), check_only)?;
        }
        for Self { table, .. } in blocks.iter_mut().filter(|_| gets_noise) {
            let released: Vec<_> = table.responses().map(|(id, _)| responses.by_id[id]).collect();
            table.responses_mut().zip(released).for_each(|(response, released)| *response = released);
        }
        Ok(())
    }

    fn perturb_block(
        &mut self,
        settings: &Settings,
        responses: Option<&mut Responses>,
        check_only: bool,
    ) -> Result<(), Error> {
        let Some(key) = &self.key else { return Ok(()) };
        let (name, table, allowed) =
            (self.table.name.clone(), &mut self.table, settings.noise.further_release);
        let open = |table: &Table| {
            let mut ledger = Ledger::open(&name, key)?;
            let columns = (0..table.features.len()).map(|feature| table.encoding.origin(feature).column);
            // The other blocks of its file have the other columns.
            let others = table.header.iter().filter(|_| table.source() != table.name).map(String::as_str);
            ledger.expect(
                columns.chain(others).chain(table.response.as_ref().map(|_| table.response_name())),
            )?;
            Ok::<_, Error>(ledger)
        };
        let mut ledger = open(table)?;
        keep_references(table, &ledger, settings)?;
        (self.selection, self.tally) = (Selection::new(table, settings), Tally::new(table));
        let exact = settings.options.exact_within.then(|| table.values.clone());
        let noise = features(table, &mut ledger, self.noise)?;
        let mut warning = None;
        if check_only {
            warning = ledger.rehearse(allowed)?;
            ledger = open(table)?;
        }
        if let Some(responses) = responses.filter(|responses| !responses.by_id.is_empty()) {
            responses.release(table, &mut ledger)?;
        }
        let warning = warning.or(ledger.commit(allowed)?);
        table.forget_exact_statistics();
        self.perturbed = Some(Perturbed { noise, exact, warning });
        Ok(())
    }
}

/// Gives columns the reference that they have left with. A new one would bring a new indicator, which says again what
/// the others have said.
fn keep_references(table: &mut Table, ledger: &Ledger, settings: &Settings) -> Result<(), Error> {
    for column in table.columns_with_open_reference() {
        let Some(reference) = ledger.reference(&column)? else { continue };
        let own: Vec<_> =
            settings.feature_names().filter(|(_, name)| !table.features_meant(name).is_empty()).collect();
        table.set_reference(&column, &reference);
        if let Some((option, name)) = own.into_iter().find(|(_, name)| table.features_meant(name).is_empty())
        {
            let problem = format!(
                "`{option}`: '{name}' is no feature, since '{column}' keeps the reference category of its last release, \
                 '{reference}'"
            );
            return Err(Error::Records { party: table.name.clone(), problem });
        }
    }
    Ok(())
}

fn features(table: &mut Table, ledger: &mut Ledger, level: f64) -> Result<Vec<Option<ColumnNoise>>, Error> {
    let rows = ledger.rows(table.ids.iter().map(String::as_str))?;
    let perturb = |(feature, values): (usize, &mut [f64])| {
        let (origin, filled) = (table.encoding.origin(feature), table.empties.rows(feature).collect());
        let release = ledger.for_fit(Column { origin, rows: &rows, values, filled }, level, false)?;
        Ok(release.map(|(noise, released)| {
            values.copy_from_slice(&released);
            noise
        }))
    };
    table.values.chunks_mut(table.ids.len()).take(table.features.len()).enumerate().map(perturb).collect()
}

impl Responses {
    fn release(&mut self, table: &Table, ledger: &mut Ledger) -> Result<(), Error> {
        let rows = ledger.rows(self.by_id.keys().map(String::as_str))?;
        let values: Vec<_> = self.by_id.values().copied().collect();
        let origin = Origin { column: table.response_name(), levels: None, alone: true };
        let column = Column { origin, rows: &rows, values: &values, filled: Vec::new() };
        let Some((_, released)) = ledger.for_fit(column, self.level, true)? else {
            let problem =
                "its responses do not vary, so noise would not hide them: leave them to another file".into();
            return Err(Error::Records { party: table.source().into(), problem });
        };
        self.by_id.values_mut().zip(released).for_each(|(response, released)| *response = released);
        Ok(())
    }
}
