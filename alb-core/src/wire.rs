//! The bytes of a message: a header, then postcard values one after another.

use crate::Error;
use crate::released::Released;
use serde::{Deserialize, Serialize};

/// The version of the wire format. It is the first byte after the header of the first message.
pub const WIRE_VERSION: u8 = 1;

/// The bytes of a header.
pub const HEADER: usize = 3;

/// What a message carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Hello,
    Ids,
    Responses,
    Scalars,
    Sweep,
    Predictors,
    Influences,
    Teams,
}

/// Opens every message, so that one that is lost or repeated shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub kind: Kind,
    /// Counts the messages from one sender to one receiver on one channel.
    #[serde(with = "postcard::fixint::le")]
    pub sequence: u16,
}

/// Appends values to a message.
pub struct Writer<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

const OVERFLOW: Error = Error::Misuse("a message does not fit its buffer");

impl<'a> Writer<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn value(&mut self, value: &impl Serialize) -> Result<(), Error> {
        self.len += postcard::to_slice(value, &mut self.buffer[self.len..]).map_err(|_| OVERFLOW)?.len();
        Ok(())
    }

    /// Appends numbers that describe a whole problem, never an individual.
    pub fn scalars(&mut self, scalars: &[f64]) -> Result<(), Error> {
        self.numbers(scalars.iter().copied())
    }

    /// Appends one number for each of `rows`. This is the only way out for per-individual numbers.
    pub fn individuals(&mut self, values: Released, rows: &[u32]) -> Result<(), Error> {
        self.numbers(rows.iter().map(|&row| values[row as usize]))
    }

    /// Gives postcard's encoding of each `f64`, with one bounds check for all.
    fn numbers(&mut self, numbers: impl ExactSizeIterator<Item = f64>) -> Result<(), Error> {
        let end = self.len + 8 * numbers.len();
        let slots = self.buffer.get_mut(self.len..end).ok_or(OVERFLOW)?.as_chunks_mut().0;
        slots.iter_mut().zip(numbers).for_each(|(slot, number)| *slot = number.to_le_bytes());
        self.len = end;
        Ok(())
    }
}

/// Takes values off a message, and blames its sender for any that are missing or malformed.
pub struct Reader<'a> {
    rest: &'a [u8],
    sender: usize,
}

impl<'a> Reader<'a> {
    pub fn new(message: &'a [u8], sender: usize) -> Self {
        Self { rest: message, sender }
    }

    pub fn malformed(&self) -> Error {
        Error::Protocol { party: self.sender }
    }

    pub fn value<T: Deserialize<'a>>(&mut self) -> Result<T, Error> {
        let (value, rest) = postcard::take_from_bytes(self.rest).map_err(|_| self.malformed())?;
        self.rest = rest;
        Ok(value)
    }

    pub fn numbers(&mut self, count: usize) -> Result<impl Iterator<Item = f64> + Clone + use<'a>, Error> {
        let (bytes, rest) = self.rest.split_at_checked(8 * count).ok_or(self.malformed())?;
        self.rest = rest;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)))
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.malformed()) }
    }
}
