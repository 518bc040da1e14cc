//! Finds the model parts among a fit's files.

use super::part::{Model, Part};
use super::store::{FOLDER, SIGNATURE};
use crate::formats::file::begins_with;
use crate::types::error::Error;
use std::{
    borrow::Cow,
    fs, io,
    path::{Path, PathBuf},
};

/// Where a fit's files are.
#[derive(Clone, Copy)]
pub(crate) enum Shelf<'a> {
    Folder(&'a Path),
    /// Their contents, under their paths within the folder.
    #[cfg(feature = "cli")]
    Memory(&'a [(String, Vec<u8>)]),
}

impl<'a> Shelf<'a> {
    /// Loads one party's part.
    pub fn part(self, party: &str) -> Result<Part, Error> {
        let name = Part::path(party);
        if !self.has(&name) {
            self.require_model()?;
            return Err(match self.parts().next() {
                Some(other) if !other.common.parties.iter().any(|name| name == party) => {
                    other.stranger(party)
                }
                _ => Error::saved(&self.path(&name), format!("there is no model part for party '{party}'")),
            });
        }
        let part = self.read(&name)?;
        if part.party != party {
            let problem = format!("this is the model part of party '{}'", part.party);
            return Err(Error::saved(&self.path(&name), problem));
        }
        Ok(part)
    }

    /// Loads the parts that read the file of `party`: its own, or those of the blocks that the fit split it into.
    /// A block that is among the parties `given` has a file of its own.
    #[cfg(feature = "cli")]
    pub fn parts_for_file(self, party: &str, given: &[String]) -> Result<Vec<Part>, Error> {
        let blocks = |part: &Part| part.encoding.reading.split.clone().filter(|split| split.0 == party);
        let split = match self.part(party) {
            Ok(part) => match blocks(&part) {
                None => return Ok(vec![part]),
                Some(split) => split,
            },
            Err(error) if self.has(&Part::path(party)) => return Err(error),
            Err(error) => self.parts().find_map(|part| blocks(&part)).ok_or(error)?,
        };
        let own = split.1.iter().filter(|block| *block == party || !given.contains(block));
        own.map(|block| self.part(block)).collect()
    }

    /// Loads every part that there is. A copy that the user made under another name is not among them.
    #[cfg(feature = "cli")]
    pub fn all_parts(self) -> Result<Vec<Part>, Error> {
        self.require_model()?;
        let mut parts = Vec::new();
        for name in self.names() {
            parts.extend(Some(self.read(&name)?).filter(|part| name == Part::path(&part.party)));
        }
        if parts.is_empty() {
            return Err(Error::saved(&self.path(FOLDER.as_ref()), "there is no model part here"));
        }
        Ok(parts)
    }

    /// The parts that an earlier fit left for parties which are not among `parties`. They could be taken for current
    /// ones. A copy that the user made under another name is not among them.
    pub fn strangers(self, parties: &[String]) -> Vec<PathBuf> {
        let current: Vec<_> = parties.iter().map(|party| Part::path(party)).collect();
        let is_own = |name: &PathBuf| self.read(name).is_ok_and(|part| *name == Part::path(&part.party));
        self.names().into_iter().filter(|name| !current.contains(name) && is_own(name)).collect()
    }

    /// A file's contents.
    pub fn bytes(self, name: &Path) -> Result<Cow<'a, [u8]>, Error> {
        let bytes: io::Result<_> = match self {
            Self::Folder(folder) => fs::read(folder.join(name)).map(Cow::Owned),
            #[cfg(feature = "cli")]
            Self::Memory(files) => {
                let file = files.iter().find(|file| Path::new(&file.0) == name);
                file.map(|file| Cow::Borrowed(&file.1[..])).ok_or(io::ErrorKind::NotFound.into())
            }
        };
        bytes.map_err(|error| Error::saved(&self.path(name), error))
    }

    fn require_model(self) -> Result<(), Error> {
        match self {
            Self::Folder(folder) if !folder.join(FOLDER).is_dir() => {
                Err(Error::saved(folder, "there is no model here: name the folder that was the fit's `out`"))
            }
            _ => Ok(()),
        }
    }

    fn read(self, name: &Path) -> Result<Part, Error> {
        Part::from_bytes(&self.bytes(name)?).map_err(|problem| Error::saved(&self.path(name), problem))
    }

    /// The parts that are sound.
    fn parts(self) -> impl Iterator<Item = Part> {
        self.names().into_iter().filter_map(move |name| self.read(&name).ok())
    }

    fn has(self, name: &Path) -> bool {
        match self {
            Self::Folder(folder) => folder.join(name).exists(),
            #[cfg(feature = "cli")]
            Self::Memory(_) => self.bytes(name).is_ok(),
        }
    }

    /// What a message calls a file.
    fn path(self, name: &Path) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            #[cfg(feature = "cli")]
            Self::Memory(_) => name.into(),
        }
    }

    /// The files that begin as parts do, in order.
    fn names(self) -> Vec<PathBuf> {
        let mut names: Vec<PathBuf> = match self {
            Self::Folder(folder) => (fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten())
                .filter(|entry| begins_with(&entry.path(), SIGNATURE))
                .map(|entry| Path::new(FOLDER).join(entry.file_name()))
                .collect(),
            #[cfg(feature = "cli")]
            Self::Memory(files) => (files.iter())
                .filter(|(_, bytes)| bytes.starts_with(SIGNATURE.as_bytes()))
                .map(|(name, _)| name.into())
                .collect(),
        };
        names.sort();
        names
    }
}

impl Model {
    /// Loads the parts of these parties from the folder of a fit.
    pub fn load(folder: impl AsRef<Path>, parties: &[&str]) -> Result<Self, Error> {
        let parts = parties.iter().map(|party| Shelf::Folder(folder.as_ref()).part(party));
        Ok(Self { parts: parts.collect::<Result<_, _>>()? })
    }
}
