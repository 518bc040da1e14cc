//! The example study, which the program carries so that it can be tried anywhere.

use crate::formats::file;
use crate::output::folder;
use crate::types::error::Error;
use std::path::{Path, PathBuf};

pub(crate) const FILES: [(&str, &str); 5] = [
    ("csf.csv", include_str!("../../fixtures/example/csf.csv")),
    ("mri.csv", include_str!("../../fixtures/example/mri.csv")),
    ("pet.csv", include_str!("../../fixtures/example/pet.csv")),
    ("outcomes/diagnosis.csv", include_str!("../../fixtures/example/outcomes/diagnosis.csv")),
    ("outcomes/onset.csv", include_str!("../../fixtures/example/outcomes/onset.csv")),
];

pub(super) const HELP: &str = "\
Examples:
  alb example --out example
  alb fit example/*.csv --response cognition --infer all --out results
  alb fit example/*.csv example/outcomes/diagnosis.csv --response dementia --exclude cognition --out results
  alb fit example/*.csv example/outcomes/onset.csv --response years --event diagnosed --exclude cognition --out results";

/// Writes the files, unless one would replace something else, and returns their paths.
pub(super) fn write(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let files = FILES.map(|(name, text)| (folder.join(name), text));
    files.iter().try_for_each(|(path, text)| folder::check_file(path, text))?;
    // A file that has passed and begins with the example may have rows of the user's after it.
    for (path, text) in files.iter().filter(|(path, text)| !file::begins_with(path, text)) {
        folder::save_file(path, |out| out.write_all(text.as_bytes()))?;
    }
    Ok(files.map(|(path, _)| path).into())
}
