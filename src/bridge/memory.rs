//! Data frames in place of a command's files, and memory in place of its folder.

use super::frame::Frame;
use super::parties::Operand;
use super::table::{self, Cells, Table};
use crate::cli::store::Store;
use crate::frame::cell::same_name;
use crate::frame::roles::Chooser;
use crate::model::part::Part;
use crate::model::shelf::Shelf;
use crate::output::run::Run;
use crate::output::saved::Saved;
use crate::output::tables::write_predictions;
use crate::table::encoding::Encoding;
use crate::table::input::Input;
use crate::table::new_data::NewData;
use crate::transport::runner::Runner;
use crate::types::error::Error;
use crate::types::input_error::InputError;
use crate::types::predictions::Predictions;
use crate::types::reading::ReadOptions;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

pub(super) struct Memory<'a> {
    pub frames: &'a [Frame<'a>],
    pub operands: &'a [Operand],
    /// The fit to predict from.
    pub model: &'a Saved,
    /// The option of that name, which may be one of a labelled column's labels.
    pub event_value: Option<&'a str>,
    pub made: Made,
}

#[derive(Default)]
pub(super) struct Made {
    pub fit: OnceLock<Saved>,
    /// The name of the ID column of the fit's first party.
    pub id: OnceLock<String>,
    /// A table that is in none of the fit's files, with its name.
    pub table: OnceLock<(String, Table)>,
    /// For each block that was read for a prediction, its individuals' rows in the order of their IDs.
    rows: Mutex<Vec<Vec<u64>>>,
}

impl<'a> Memory<'a> {
    fn frame(&self, file: &Path) -> &'a Frame<'a> {
        let operand = self.operands.iter().find(|(name, _)| Path::new(name) == file);
        &self.frames[operand.expect("the command line has only these files").1]
    }
}

impl Store for Memory<'_> {
    fn on_disk<'a>(&self, _: &'a Path) -> Option<&'a Path> {
        None
    }

    fn input(&self, file: &Path, party: &str, options: &ReadOptions) -> Result<Input, InputError> {
        let is_categorical = |name: &str, labels: &[(f64, String)]| {
            let names = [name.to_owned()];
            let is_among = |entries: &[String]| !Chooser::new(&names, party).columns(entries).is_empty();
            if same_name(name, options.event.as_ref().unwrap_or(&options.response)) {
                Some(
                    labels
                        .iter()
                        .any(|label| self.event_value.is_some_and(|event| same_name(event, &label.1))),
                )
            } else if same_name(name, &options.response) || is_among(&options.numeric) {
                Some(false)
            } else {
                is_among(&options.categorical).then_some(true)
            }
        };
        Input::from_typed(party, self.frame(file).view(is_categorical), options)
    }

    fn new_data(
        &self,
        file: &Path,
        party: &str,
        encoding: &Encoding,
        options: &ReadOptions,
    ) -> Result<NewData, InputError> {
        let has_levels =
            |name: &str| encoding.column(name).and_then(|column| encoding.levels_of(column)).is_some();
        let columns = self.frame(file).view(|name, _| Some(has_levels(name)));
        let mut data = NewData::from_typed(party, columns, encoding, options)?;
        self.made.rows.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut data.lines));
        Ok(data)
    }

    fn model<'a>(&'a self, _: &'a Path) -> Shelf<'a> {
        Shelf::Memory(&self.model.files)
    }

    fn keep_fit(&self, _: &impl Runner, _: &Path, run: Option<Run>, parts: &[Part]) -> Result<(), Error> {
        let steps = run.iter().flat_map(|run| run.results.coefficients()).map(|(_, feature)| feature.step());
        _ = self.made.table.set(("steps".into(), vec![("step".into(), Cells::Numbers(steps.collect()))]));
        _ = parts.first().and_then(|part| part.encoding.reading.id.clone()).map(|id| self.made.id.set(id));
        _ = self.made.fit.set(Saved::new(run, parts)?);
        Ok(())
    }

    /// Rows keep the frames' order if all of those list the same individuals alike.
    fn keep_predictions(&self, out: &Path, predictions: &Predictions) -> Result<(), Error> {
        let mut file = Vec::new();
        write_predictions(predictions, &mut file).map_err(Error::io("write", out))?;
        let rows = self.made.rows.lock().unwrap_or_else(PoisonError::into_inner);
        let are_alike = |first: &&Vec<u64>| {
            first.len() == predictions.ids.len() && rows.iter().all(|other| other == *first)
        };
        let table = table::read(&file, rows.first().filter(are_alike).map(Vec::as_slice))?;
        _ = self.made.table.set(("predictions".into(), table));
        Ok(())
    }
}
