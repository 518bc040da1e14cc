//! The bytes of a message: a header, then postcard values one after another.

use crate::numeric::kernels::{Kernels, gather};
use crate::privacy::released::{Released, ReleasedBuffer};
use crate::types::error::Error;
use crate::wire::rounding::{CHUNK, Rounding};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};

/// The bytes of a header.
pub const HEADER: usize = 3;

/// The bytes of a number.
pub const NUMBER: usize = size_of::<f64>();

const OVERFLOW: Error = Error::Misuse("a message does not fit its buffer");

/// A value that is nothing but `f64`s, so that parties can add it up field by field.
pub trait Scalars: Pod {}

impl Scalars for f64 {}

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
    Folds,
    Gather,
    Labels,
    Done,
    Selection,
    EventTimes,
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
        self.slots(scalars.len())?
            .iter_mut()
            .zip(scalars)
            .for_each(|(slot, scalar)| *slot = scalar.to_le_bytes());
        Ok(())
    }

    /// Appends one number for each of `rows`. This and [`Self::rounded`] are the only ways out for per-individual
    /// numbers.
    pub fn individuals(&mut self, values: Released, rows: &[u32]) -> Result<(), Error> {
        self.slots(rows.len())?
            .iter_mut()
            .zip(rows)
            .for_each(|(slot, &row)| *slot = values[row as usize].to_le_bytes());
        Ok(())
    }

    /// The same in fewer bits, for rows that ascend.
    pub fn rounded(
        &mut self,
        kernels: Kernels,
        (values, rounding): (Released, Rounding),
        rows: &[u32],
    ) -> Result<(), Error> {
        let mut bytes = self.bytes(rounding.len(rows.len()))?;
        kernels.widened(
            #[inline(always)]
            || {
                for rows in rows.chunks(CHUNK) {
                    let mut chunk = [0.0; CHUNK];
                    gather(&values, rows, &mut chunk);
                    let (own, rest) = core::mem::take(&mut bytes).split_at_mut(rounding.len(rows.len()));
                    rounding.pack(&chunk, rows.len(), own);
                    bytes = rest;
                }
            },
        );
        Ok(())
    }

    /// Room for numbers. Little-endian bytes are postcard's encoding of an `f64`, written here in bulk.
    fn slots(&mut self, count: usize) -> Result<&mut [[u8; NUMBER]], Error> {
        Ok(self.bytes(NUMBER * count)?.as_chunks_mut().0)
    }

    fn bytes(&mut self, count: usize) -> Result<&mut [u8], Error> {
        let start = self.len;
        self.len += count;
        self.buffer.get_mut(start..self.len).ok_or(OVERFLOW)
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

    fn bytes(&mut self, count: usize) -> Result<&'a [u8], Error> {
        let (bytes, rest) = self.rest.split_at_checked(count).ok_or(self.malformed())?;
        self.rest = rest;
        Ok(bytes)
    }

    /// Hands the sender's rounded numbers for some rows to `take`, a few rows at a time.
    pub fn rounded(
        &mut self,
        kernels: Kernels,
        (rounding, rows): (Rounding, &[u32]),
        take: &mut impl FnMut(&[u32], &[f64]),
    ) -> Result<(), Error> {
        let mut bytes = self.bytes(rounding.len(rows.len()))?;
        kernels.widened(
            #[inline(always)]
            || {
                let mut chunk = [0.0; CHUNK];
                for rows in rows.chunks(CHUNK) {
                    let (own, rest) = bytes.split_at(rounding.len(rows.len()));
                    rounding.unpack(own, rows.len(), &mut chunk);
                    take(rows, &chunk[..rows.len()]);
                    bytes = rest;
                }
            },
        );
        Ok(())
    }

    pub fn numbers(&mut self, count: usize) -> Result<impl Iterator<Item = f64> + use<'a>, Error> {
        Ok(self.bytes(NUMBER * count)?.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)))
    }

    /// Sets some rows, counted from `start`, to the sender's numbers for them.
    pub fn individuals(
        &mut self,
        into: &mut ReleasedBuffer,
        start: usize,
        rows: &[u32],
    ) -> Result<(), Error> {
        for (&row, value) in rows.iter().zip(self.numbers(rows.len())?) {
            into.update(start + row as usize, |_| value);
        }
        Ok(())
    }

    /// The value that is all of the rest of the message.
    pub fn only_value<T: Deserialize<'a>>(mut self) -> Result<T, Error> {
        let value = self.value()?;
        self.finish().map(|()| value)
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.malformed()) }
    }
}

/// Returns a count of messages, and raises it for the next.
pub fn advance(sequence: &mut u16) -> u16 {
    core::mem::replace(sequence, sequence.wrapping_add(1))
}
