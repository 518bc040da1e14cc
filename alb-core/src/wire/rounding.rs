//! Numbers for individuals in a few bits each.
//!
//! Rounding errors are unrelated to a peer's features, so they average out over the rows. A sender keeps what it has
//! rounded away, and adds it to its next message.

use crate::numeric::arena::LINE;
use crate::numeric::kernels::Kernels;
use serde::{Deserialize, Serialize};

/// The numbers that are packed together. It is part of the wire format.
pub const CHUNK: usize = 64;

const MOST_BITS: u8 = 32;

/// A step keeps this many leading bits of an `f64`, so it says little about the largest number.
const STEP_BITS: u32 = 15;

/// Adding this to a small number rounds it, and leaves the whole number in the lowest bits.
const SHIFT: f64 = (3u64 << 51) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rounding {
    /// Every number counts as zero, and none is sent.
    Nothing,
    /// To multiples of a step.
    Grid {
        bits: u8,
        step: [u8; 2],
    },
    Exact,
}

/// Turns numbers into codes of a few bits, and back.
#[derive(Clone, Copy)]
struct Grid {
    bits: usize,
    step: f64,
    inverse: f64,
    shift: f64,
}

impl Rounding {
    /// The fewest bits for numbers up to `largest` in size, in steps of at most about `step`.
    pub fn fitting(largest: f64, step: f64) -> Self {
        if largest <= step / 2.0 {
            return Self::Nothing;
        }
        let reach = |bits: u8| f64::from((1u32 << (bits - 1)) - 1) + 0.49;
        let bits = (2..=MOST_BITS).find(|&bits| largest <= step * reach(bits));
        match bits.map(|bits| (bits, largest / reach(bits))) {
            Some((bits, step)) if step.is_normal() && step < f64::from(f32::MAX) => {
                let leading = (step.to_bits() >> (u64::BITS - STEP_BITS)) as u16 + 1;
                Self::Grid { bits, step: leading.to_le_bytes() }
            }
            _ => Self::Exact,
        }
    }

    /// There is none for exact numbers, or if a damaged message names an impossible one.
    fn grid(self) -> Option<Grid> {
        let Self::Grid { bits: bits @ 2..=MOST_BITS, step } = self else { return None };
        let step = f64::from_bits(u64::from(u16::from_le_bytes(step)) << (u64::BITS - STEP_BITS));
        Some(Grid {
            bits: bits.into(),
            step,
            inverse: 1.0 / step,
            shift: SHIFT + f64::from(1u32 << (bits - 1)),
        })
    }

    /// No number that it was fitted to is further from its rounded value than this.
    pub fn most_error(self, largest: f64) -> f64 {
        self.grid().map_or(if self == Self::Nothing { largest } else { 0.0 }, |grid| grid.step / 2.0)
    }

    /// Takes from each number what a receiver gets of it.
    pub fn leave_rest(self, kernels: Kernels, values: &mut [f64]) {
        match (self, self.grid()) {
            (Self::Nothing, _) => {}
            (_, None) => values.fill(0.0),
            (_, Some(grid)) => kernels.widened(
                #[inline(always)]
                || values.iter_mut().for_each(|value| *value -= grid.round(*value)),
            ),
        }
    }

    /// Adds what a receiver gets of each number to `sums`.
    pub fn add(self, kernels: Kernels, sums: &mut [f32], values: &[f64]) {
        let terms = sums.iter_mut().zip(values);
        match (self, self.grid()) {
            (Self::Nothing, _) => {}
            (_, None) => terms.for_each(|(sum, &value)| *sum += value as f32),
            (_, Some(grid)) => kernels.widened(
                #[inline(always)]
                || terms.for_each(|(sum, &value)| *sum += grid.round(value) as f32),
            ),
        }
    }

    /// The bytes that so many numbers take.
    pub fn len(self, count: usize) -> usize {
        match self.grid() {
            Some(grid) => grid.planes().map(|(_, bits)| (count * bits).div_ceil(8)).sum(),
            None => count * size_of::<f64>(),
        }
    }

    /// Writes a chunk's first `count` numbers, which take [`Self::len`] bytes.
    #[inline(always)]
    pub fn pack(self, values: &[f64; CHUNK], count: usize, mut out: &mut [u8]) {
        let Some(grid) = self.grid() else {
            return out
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(values)
                .for_each(|(out, value)| *out = value.to_le_bytes());
        };
        for (lowest, bits) in grid.planes() {
            let digits = values.map(|value| (grid.code(value) >> lowest) as u8);
            let mut plane = [0; CHUNK + LINE];
            for (index, digits) in digits.as_chunks().0.iter().enumerate() {
                let word = squeeze(u64::from_le_bytes(*digits), bits);
                plane[index * bits..][..LINE].copy_from_slice(&word.to_le_bytes());
            }
            let (bytes, rest) = out.split_at_mut((count * bits).div_ceil(8));
            bytes.copy_from_slice(&plane[..bytes.len()]);
            out = rest;
        }
    }

    /// Reads them. The numbers after them mean nothing.
    #[inline(always)]
    pub fn unpack(self, mut bytes: &[u8], count: usize, values: &mut [f64; CHUNK]) {
        let Some(grid) = self.grid() else {
            return values
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(value, bytes)| *value = f64::from_le_bytes(*bytes));
        };
        let mut codes = [0u32; CHUNK];
        for (lowest, bits) in grid.planes() {
            let (own, rest) = bytes.split_at((count * bits).div_ceil(8));
            let (mut plane, mut digits) = ([0; CHUNK + LINE], [0; CHUNK]);
            plane[..own.len()].copy_from_slice(own);
            for (index, digits) in digits.as_chunks_mut().0.iter_mut().enumerate() {
                let word = plane[index * bits..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
                *digits = spread(word, bits).to_le_bytes();
            }
            codes.iter_mut().zip(digits).for_each(|(code, digit)| *code |= u32::from(digit) << lowest);
            bytes = rest;
        }
        for (value, code) in values.iter_mut().zip(codes) {
            *value = (f64::from_bits(SHIFT.to_bits() | u64::from(code)) - grid.shift) * grid.step;
        }
    }
}

impl Grid {
    #[inline(always)]
    fn code(self, value: f64) -> u32 {
        (value * self.inverse + self.shift).to_bits() as u32
    }

    /// What a receiver gets of a number.
    #[inline(always)]
    fn round(self, value: f64) -> f64 {
        (value * self.inverse + self.shift - self.shift) * self.step
    }

    /// Codes travel a byte at a time, from the lowest: the place of each such digit, and its bits.
    #[inline(always)]
    fn planes(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.bits.div_ceil(8)).map(move |plane| (8 * plane, (self.bits - 8 * plane).min(8)))
    }
}

/// The lowest `bits` of every field of `width` bits.
#[inline(always)]
fn lowest_of_each(width: usize, bits: usize) -> u64 {
    u64::MAX / (u64::MAX >> (64 - width)) * (u64::MAX >> (64 - bits))
}

/// Moves the lowest `bits` of eight bytes side by side, by joining neighbours three times.
#[inline(always)]
fn squeeze(word: u64, bits: usize) -> u64 {
    [1, 2, 4].into_iter().fold(word, |word, bytes| {
        let mask = lowest_of_each(16 * bytes, bits * bytes);
        word & mask | (word >> (8 * bytes) & mask) << (bits * bytes)
    })
}

#[inline(always)]
fn spread(word: u64, bits: usize) -> u64 {
    [4, 2, 1].into_iter().fold(word, |word, bytes| {
        let mask = lowest_of_each(16 * bytes, bits * bytes);
        word & mask | (word >> (bits * bytes) & mask) << (8 * bytes)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::scalar::hash;

    #[test]
    fn a_receiver_gets_what_the_sender_takes_off_and_that_is_within_the_step() {
        for case in 0..2000 {
            let (count, step) = (1 + case as usize % CHUNK, libm::exp2(4.0 - (case % 47) as f64));
            let mut values = [0.0; CHUNK];
            (0..)
                .zip(&mut values[..count])
                .for_each(|(at, value)| *value = hash(case, at) as i64 as f64 / 1e18);
            let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let rounding = Rounding::fitting(largest, step);
            let (mut bytes, mut received, mut rest) = ([0; 8 * CHUNK], [0.0; CHUNK], values);
            if rounding != Rounding::Nothing {
                rounding.pack(&values, count, &mut bytes[..rounding.len(count)]);
                rounding.unpack(&bytes[..rounding.len(count)], count, &mut received);
            }
            rounding.leave_rest(Kernels::detect(), &mut rest);
            for row in 0..count {
                assert_eq!(values[row] - received[row], rest[row], "{rounding:?}");
                assert!(
                    rest[row].abs() <= 1.000_001 * rounding.most_error(largest)
                        && rest[row].abs() <= 0.57 * step
                );
            }
        }
    }

    #[test]
    fn what_is_not_finite_is_sent_as_it_is() {
        for largest in [f64::NAN, f64::INFINITY] {
            assert_eq!(Rounding::fitting(largest, 1.0), Rounding::Exact);
        }
    }
}
