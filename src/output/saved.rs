//! A fit's files, held in memory.

use super::folder::{self, DOCUMENTS, Render};
use super::run::Run;
use crate::formats::file::begins_with;
use crate::model::part::Part;
use crate::model::shelf::Shelf;
use crate::transport::threads::Threads;
use crate::types::error::Error;
use std::path::{Path, PathBuf};

/// What a fit leaves in its folder. These are the saved formats, so every later release can take them back.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    /// Each file's contents, under its path within the folder.
    pub files: Vec<(String, Vec<u8>)>,
    /// The folder of the fit's secret keys, if the user chose one.
    pub keys: Option<PathBuf>,
}

/// A path as all systems read it.
fn portable(name: &Path) -> String {
    name.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl Saved {
    pub(crate) fn new(run: Option<Run>, parts: &[Part]) -> Result<Self, Error> {
        let rendered = |(name, render): (PathBuf, Render)| {
            let mut file = Vec::new();
            render(&mut file).map_err(Error::io("write", &name))?;
            Ok((portable(&name), file))
        };
        let keys = run.and_then(|run| std::path::absolute(run.results.key_folder.as_ref()?).ok());
        let files = folder::files_of(run, parts).into_iter().map(rendered).collect::<Result<_, Error>>()?;
        Ok(Self { files, keys })
    }

    /// Reads a fit's folder, which must have at least one of the model's parts.
    pub(crate) fn load(folder: &Path) -> Result<(Self, Vec<Part>), Error> {
        let shelf = Shelf::Folder(folder);
        let parts = shelf.all_parts()?;
        let documents =
            DOCUMENTS.iter().filter(|document| begins_with(&folder.join(document.name), document.signature));
        let names = parts
            .iter()
            .map(|part| Part::path(&part.party))
            .chain(documents.map(|document| document.name.into()));
        let files = names.map(|name| Ok((portable(&name), shelf.bytes(&name)?.into_owned())));
        Ok((Self { files: files.collect::<Result<_, Error>>()?, keys: None }, parts))
    }

    /// Writes the files that a fit can have, and no other.
    pub(crate) fn save(&self, folder: &Path) -> Result<(), Error> {
        let shelf = Shelf::Memory(&self.files);
        let parts = shelf.all_parts()?;
        let parties: Vec<_> = parts.iter().map(|part| part.party.clone()).collect();
        let documents: Vec<_> =
            DOCUMENTS.iter().filter(|document| shelf.bytes(document.name.as_ref()).is_ok()).collect();
        folder::check_folder(folder, &documents, &parties, self.keys.as_deref())?;
        let mut files: Vec<(PathBuf, Render)> = Vec::new();
        for name in parties
            .iter()
            .map(|party| Part::path(party))
            .chain(documents.iter().map(|document| document.name.into()))
        {
            let file = shelf.bytes(&name)?;
            files.push((name, Box::new(move |out| out.write_all(&file))));
        }
        folder::replace(&Threads::default(), folder, files, &parts[0].common.parties, true)
    }
}
