//! Model parts as files.

use super::part::Part;
use crate::types::error::Error;
use crate::types::names::{file_stem, some_of, suggestion};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

/// Where the parts are, within the folder of a fit.
pub(crate) const FOLDER: &str = "model";
/// How every part begins.
pub(crate) const SIGNATURE: &str = r#"{"format":"alb-model","#;
const FORMAT: &str = "alb-model";
const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: &'a str,
    version: u32,
    /// Of the text of `part`.
    sha256: String,
    #[serde(borrow)]
    part: &'a RawValue,
}

impl Part {
    /// Reads the contents of a part's file. The error says what is wrong with them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let damaged = |cause: &dyn std::fmt::Display| format!("this model part is damaged: {cause}");
        let Version { version } = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "this model part has format {version}, and this release of alb reads up to format {VERSION}"
            ));
        }
        let envelope: Envelope = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
        if envelope.format != FORMAT || envelope.sha256 != hex::encode(Sha256::digest(envelope.part.get())) {
            return Err(damaged(&"it does not match its checksum"));
        }
        let part: Self = serde_json::from_str(envelope.part.get()).map_err(|error| damaged(&error))?;
        let sound = part.encoding.check() && part.terms.len() == part.encoding.features().len();
        if !sound || !part.common.is_sound() || !part.common.parties.contains(&part.party) {
            return Err(damaged(&"it contradicts itself"));
        }
        Ok(part)
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let part = &*serde_json::value::to_raw_value(self)?;
        let sha256 = hex::encode(Sha256::digest(part.get()));
        serde_json::to_writer(&mut *out, &Envelope { format: FORMAT, version: VERSION, sha256, part })?;
        writeln!(out)
    }

    /// A party's part, relative to the folder of a fit.
    pub(crate) fn path(party: &str) -> PathBuf {
        Path::new(FOLDER).join(file_stem(party) + ".json")
    }

    /// The error for a party that this part's fit did not have.
    pub(crate) fn stranger(&self, party: &str) -> Error {
        let parties = &self.common.parties;
        let (known, hint) = (some_of(parties), suggestion(party, parties.iter().map(String::as_str)));
        Error::Usage(format!(
            "the model has no party '{party}'. Files and frames are matched by their names to {known}{hint}"
        ))
    }
}
