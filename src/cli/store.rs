//! Where a command finds its data and leaves its results: in files, or in an interpreter's memory.

use crate::model::part::Part;
use crate::model::shelf::Shelf;
use crate::output::folder;
use crate::output::run::Run;
use crate::table::encoding::Encoding;
use crate::table::input::Input;
use crate::table::new_data::NewData;
use crate::transport::runner::Runner;
use crate::types::error::Error;
use crate::types::input_error::InputError;
use crate::types::predictions::Predictions;
use crate::types::reading::ReadOptions;
use std::path::Path;

/// What the paths on a command line stand for.
pub(crate) trait Store: Sync {
    /// The path, if it is one on disk.
    fn on_disk<'a>(&self, path: &'a Path) -> Option<&'a Path>;

    fn input(&self, file: &Path, party: &str, options: &ReadOptions) -> Result<Input, InputError>;

    fn new_data(
        &self,
        file: &Path,
        party: &str,
        encoding: &Encoding,
        options: &ReadOptions,
    ) -> Result<NewData, InputError>;

    fn model<'a>(&'a self, folder: &'a Path) -> Shelf<'a>;

    fn keep_fit(
        &self,
        runner: &impl Runner,
        out: &Path,
        run: Option<Run>,
        parts: &[Part],
    ) -> Result<(), Error>;

    fn keep_predictions(&self, out: &Path, predictions: &Predictions) -> Result<(), Error>;
}

pub(super) struct Disk;

impl Store for Disk {
    fn on_disk<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        Some(path)
    }

    fn input(&self, file: &Path, party: &str, options: &ReadOptions) -> Result<Input, InputError> {
        Input::read_as(party, file, options)
    }

    fn new_data(
        &self,
        file: &Path,
        party: &str,
        encoding: &Encoding,
        options: &ReadOptions,
    ) -> Result<NewData, InputError> {
        NewData::read(file, party, encoding, options).map_err(|error| error.of(file.display(), party))
    }

    fn model<'a>(&'a self, folder: &'a Path) -> Shelf<'a> {
        Shelf::Folder(folder)
    }

    fn keep_fit(
        &self,
        runner: &impl Runner,
        out: &Path,
        run: Option<Run>,
        parts: &[Part],
    ) -> Result<(), Error> {
        folder::save(runner, out, run, parts)
    }

    fn keep_predictions(&self, out: &Path, predictions: &Predictions) -> Result<(), Error> {
        predictions.save(out)
    }
}
