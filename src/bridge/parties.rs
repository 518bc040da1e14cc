//! Says which party each frame is, by the file that it stands for on the command line.

use super::frame::Frame;
use crate::formats::file::party_name;
use crate::model::part::Part;
use crate::types::error::Error;
use std::collections::BTreeMap;

/// The party of a frame that has no name.
pub(super) const LONE: &str = "data";

/// A file's name, and the place of its frame.
pub(super) type Operand = (String, usize);

/// A file for each frame.
pub(super) fn named(frames: &[Frame]) -> Result<Vec<Operand>, Error> {
    match frames {
        [] => Err(Error::Usage("there is no data frame".into())),
        [lone] if lone.name.is_empty() => Ok(vec![operand(LONE, 0)?]),
        _ => frames.iter().enumerate().map(|(place, frame)| operand(&frame.name, place)).collect(),
    }
}

/// The files that one wide frame stands for in a prediction: those of the fit whose columns it has.
pub(super) fn within(frame: &Frame, parts: &[Part]) -> Result<Vec<Operand>, Error> {
    let source =
        |part: &Part| part.encoding.reading.split.as_ref().map_or(&part.party, |split| &split.0).clone();
    let mut owners = BTreeMap::new();
    for part in parts {
        let party = source(part);
        for (name, _) in frame.columns.iter().filter(|(name, _)| part.encoding.column(name).is_some()) {
            if let Some(other) = owners.insert(name, party.clone()).filter(|other| *other != party) {
                return Err(Error::Usage(format!(
                    "parties '{other}' and '{party}' both have a column '{name}': give each frame under its party's name"
                )));
            }
        }
    }
    // Without any of the model's columns, each party says what it lacks.
    let mut parties: Vec<_> =
        if owners.is_empty() { parts.iter().map(source).collect() } else { owners.into_values().collect() };
    parties.sort();
    parties.dedup();
    parties.iter().map(|party| operand(party, 0)).collect()
}

fn operand(party: &str, place: usize) -> Result<Operand, Error> {
    let file = format!("{party}.csv");
    if party.is_empty() {
        Err(Error::Usage(format!("frame {} has no name: each needs its party's", place + 1)))
    } else if party_name(file.as_ref()) != party {
        Err(Error::Usage(format!("{party:?} cannot be a party's name, since no file could be called so")))
    } else {
        Ok((file, place))
    }
}
