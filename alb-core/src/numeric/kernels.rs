//! The hot loops.
//!
//! Every sum runs in one order, with vectors of eight and no fused multiply-add, so a result has the same bits
//! on every processor and in every tile or batch.

use crate::numeric::arena::LINE;
use core::array::from_fn;
use core::ops::Range;
use fearless_simd::{Level, dispatch, f64x8, prelude::*};

/// Products are summed over stripes of this many rows, so that a stripe of a few columns stays in cache.
pub const STRIPE: usize = 1024;

/// A 32-bit processor has too few registers for a tile of several sums, which would only cost flash and stack.
const NARROW: bool = usize::BITS < 64;

/// The most vectors whose products share one read of a column.
pub const TILE_VECTORS: usize = if NARROW { 1 } else { 5 };

/// The columns whose products share one read of a vector.
const TILE_COLUMNS: usize = 4;

/// A matrix with up to this many numbers is taken to stay in cache, where prefetching only costs time.
const CACHED: usize = 1 << 20;

/// Cuts `0..rows` into stripes.
pub fn stripes(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(STRIPE).map(move |start| start..rows.min(start + STRIPE))
}

/// The widest vectors that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(Level);

/// A column-major matrix. Its columns, and all ranges of its rows, are multiples of eight long.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    /// The columns, one after another.
    pub values: &'a [f64],
    /// The distance between them.
    pub stride: usize,
}

impl<'a> Columns<'a> {
    /// Some rows of a column.
    #[inline(always)]
    pub fn part(&self, column: usize, rows: &Range<usize>) -> &'a [f64] {
        &self.values[column * self.stride..][rows.clone()]
    }
}

/// A vector, and the sums to which its products with some columns are added.
pub type Product<'a> = (&'a [f64], &'a mut [f64]);

impl Kernels {
    /// Detects the processor where `std` allows it, and takes the compiler's target otherwise.
    pub fn detect() -> Self {
        Self(Level::try_detect().unwrap_or(Level::baseline()))
    }

    /// Adds X'v to its sums, for each of several vectors v that have just `rows`. All have equally many sums, and X is
    /// that many of the `chosen` columns, or of all.
    pub fn products(self, x: Columns, chosen: Option<&[u32]>, rows: &Range<usize>, batch: &mut [Product]) {
        dispatch!(self.0, simd => products(simd, x, chosen, rows, batch));
    }

    /// Adds coefficient times column for each term, in order, to `out`, which has just `rows`.
    pub fn combine(
        self,
        x: Columns,
        terms: &mut dyn Iterator<Item = (usize, f64)>,
        rows: &Range<usize>,
        out: &mut [f64],
    ) {
        dispatch!(self.0, simd => combine(simd, x, terms, rows, out));
    }

    /// Adds `factor * (x - centre)` to `out`.
    pub fn add_scaled(self, out: &mut [f64], factor: f64, x: &[f64], centre: f64) {
        dispatch!(self.0, _simd => out.iter_mut().zip(x).for_each(|(out, x)| *out += factor * (x - centre)));
    }

    /// The same, with each row times its weight. Without any weights, all are 1.
    pub(crate) fn add_weighted(
        self,
        out: &mut [f64],
        factor: f64,
        (x, weights): (&[f64], &[f64]),
        centre: f64,
    ) {
        if weights.is_empty() {
            return self.add_scaled(out, factor, x, centre);
        }
        let rows = out.iter_mut().zip(x).zip(weights);
        dispatch!(self.0, _simd => rows.for_each(|((out, x), weight)| *out += factor * weight * (x - centre)));
    }

    /// Writes the products of two vectors' entries.
    pub(crate) fn multiply(self, out: &mut [f64], a: &[f64], b: &[f64]) {
        dispatch!(self.0, _simd => out.iter_mut().zip(a).zip(b).for_each(|((out, a), b)| *out = a * b));
    }

    /// The largest size among some numbers, or NaN if there is one, and the sum of their squares.
    pub(crate) fn measure(self, values: &[f64]) -> (f64, f64) {
        let squares = self.dot(values, values);
        // Sizes are ordered as their bits are, and a maximum of whole numbers can be vectorized.
        let bits = dispatch!(self.0, _simd => values.iter().fold(0, |bits, value| bits.max(value.abs().to_bits() as i64)));
        (f64::from_bits(bits as u64), squares)
    }

    /// Runs scalar code with the widest vectors at the compiler's disposal.
    #[inline(always)]
    pub(crate) fn widened(self, work: impl FnOnce()) {
        dispatch!(self.0, _simd => work());
    }

    /// The dot product of two slices of any one length.
    pub fn dot(self, a: &[f64], b: &[f64]) -> f64 {
        let whole = a.len() / LINE * LINE;
        let [[head]] = dispatch!(self.0, simd => tile(simd, [&a[..whole]], [&b[..whole]], 0));
        a[whole..].iter().zip(&b[whole..]).fold(head, |sum, (a, b)| sum + a * b)
    }
}

/// Copies some rows of a vector. The rows must ascend.
#[inline(always)]
pub(crate) fn gather(values: &[f64], rows: &[u32], out: &mut [f64]) {
    for_each_run(
        rows,
        #[inline(always)]
        |places, row| {
            out[places].iter_mut().zip(&values[row..]).for_each(|(out, value)| *out = *value);
        },
    );
}

/// Adds `factor` times each number, and times the row's weight if there are any, to its row of `out`. The rows must
/// ascend.
#[inline(always)]
pub(crate) fn scatter(out: &mut [f64], rows: &[u32], factor: f64, weights: &[f64], numbers: &[f64]) {
    for_each_run(
        rows,
        #[inline(always)]
        |places, row| {
            let terms = out[row..].iter_mut().zip(&numbers[places]);
            match weights.get(row..).filter(|weights| !weights.is_empty()) {
                None => terms.for_each(|(out, number)| *out += factor * number),
                Some(weights) => {
                    terms.zip(weights).for_each(|((out, number), weight)| *out += factor * weight * number)
                }
            }
        },
    );
}

/// Cuts ascending rows into blocks of neighbours and single rows, and gives each one's places and first row. With
/// few parties nearly all rows come in blocks, and with many few do.
#[inline(always)]
pub(crate) fn for_each_run(rows: &[u32], mut visit: impl FnMut(Range<usize>, usize)) {
    let mut place = 0;
    while let Some(&first) = rows.get(place) {
        let spans = |len: usize| rows.get(place + len - 1) == Some(&(first + len as u32 - 1));
        if spans(rows.len() - place) {
            return visit(place..rows.len(), first as usize);
        } else if spans(LINE) {
            let len = (2..).map(|lines| lines * LINE).take_while(|&len| spans(len)).last().unwrap_or(LINE);
            visit(place..place + len, first as usize);
            place += len;
        } else {
            let end = rows.len().min(place + LINE);
            (place..end).for_each(|place| visit(place..place + 1, rows[place] as usize));
            place = end;
        }
    }
}

/// The sum of a slice, in eight strands so that the compiler can vectorize it.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    let (lines, rest) = values.as_chunks::<LINE>();
    let strands = lines.iter().fold([0.0; LINE], |sums, line| from_fn(|i| sums[i] + line[i]));
    strands.iter().chain(rest).sum()
}

/// Asks for the cache line at an address, which need not be valid.
#[inline(always)]
fn prefetch<S: Simd>(simd: S, address: *const f64) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = simd.level().as_sse2() {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn ask(sse: Sse2, address: *const f64) {
                _mm_prefetch::<_MM_HINT_T1>(address.cast());
            }
        );
        ask(sse, address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, address);
}

#[inline(always)]
fn tile<S: Simd, const C: usize, const V: usize>(
    simd: S,
    columns: [&[f64]; C],
    vectors: [&[f64]; V],
    ahead: usize,
) -> [[f64; C]; V] {
    // Cutting all slices to one length lets the compiler drop the bounds checks.
    let lines = columns[0].len() / LINE;
    let columns: [_; C] = from_fn(|c| &columns[c].as_chunks::<LINE>().0[..lines]);
    let vectors: [_; V] = from_fn(|v| &vectors[v].as_chunks::<LINE>().0[..lines]);
    let mut sums = [[f64x8::splat(simd, 0.0); C]; V];
    for line in 0..lines {
        // With several vectors, the arithmetic keeps the processor from reading far enough ahead by itself.
        if V > 1 && ahead > 0 {
            columns.iter().for_each(|column| prefetch(simd, column[line].as_ptr().wrapping_add(ahead)));
        }
        for (sums, vector) in sums.iter_mut().zip(vectors) {
            let vector = f64x8::load_array_ref(simd, &vector[line]);
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum += f64x8::load_array_ref(simd, &column[line]) * vector;
            }
        }
    }
    let mut totals = [[0.0; C]; V];
    for (totals, sums) in totals.iter_mut().zip(sums) {
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total = sum.reduce_sum();
        }
    }
    totals
}

#[inline(always)]
fn add_tile<S: Simd, const C: usize, const V: usize>(
    simd: S,
    columns: [&[f64]; C],
    first: usize,
    ahead: usize,
    batch: &mut [Product],
) {
    let totals = tile::<S, C, V>(simd, columns, from_fn(|v| batch[v].0), ahead);
    for ((_, sums), totals) in batch.iter_mut().zip(totals) {
        sums[first..].iter_mut().zip(totals).for_each(|(sum, total)| *sum += total);
    }
}

#[inline(always)]
fn products<S: Simd>(
    simd: S,
    x: Columns,
    chosen: Option<&[u32]>,
    rows: &Range<usize>,
    batch: &mut [Product],
) {
    let count = batch.first().map_or(0, |(_, sums)| sums.len());
    // A tile that overhangs the last column repeats it, and the repeats are dropped.
    let column = |place: usize| {
        let place = place.min(count - 1);
        x.part(chosen.map_or(place, |chosen| chosen[place] as usize), rows)
    };
    // The distance to the next tile's columns, where that is known and they must come from memory.
    let ahead = if chosen.is_none() && x.values.len() > CACHED { TILE_COLUMNS * x.stride } else { 0 };
    if NARROW {
        for first in 0..count {
            batch
                .chunks_mut(1)
                .for_each(|group| add_tile::<S, 1, 1>(simd, [column(first)], first, ahead, group));
        }
        return;
    }
    for first in (0..count).step_by(TILE_COLUMNS) {
        let columns @ [a, b, c, d] = from_fn(|c| column(first + c));
        // A tile's sums must fit in the registers, of which only AVX-512 has enough for a large one.
        if const { S::f64s::LEN == LINE } {
            for (index, group) in batch.chunks_mut(TILE_VECTORS).enumerate() {
                let ahead = if index == 0 { ahead } else { 0 };
                match group.len() {
                    1 => add_tile::<S, 4, 1>(simd, columns, first, ahead, group),
                    2 => add_tile::<S, 4, 2>(simd, columns, first, ahead, group),
                    3 => add_tile::<S, 4, 3>(simd, columns, first, ahead, group),
                    4 => add_tile::<S, 4, 4>(simd, columns, first, ahead, group),
                    _ => add_tile::<S, 4, 5>(simd, columns, first, ahead, group),
                }
            }
        } else {
            for group in batch.chunks_mut(2) {
                if group.len() == 1 {
                    add_tile::<S, 4, 1>(simd, columns, first, ahead, group);
                } else {
                    add_tile::<S, 2, 2>(simd, [a, b], first, ahead, group);
                    add_tile::<S, 2, 2>(simd, [c, d], count.min(first + 2), ahead, group);
                }
            }
        }
    }
}

#[inline(always)]
fn combine<S: Simd>(
    simd: S,
    x: Columns,
    terms: &mut dyn Iterator<Item = (usize, f64)>,
    rows: &Range<usize>,
    out: &mut [f64],
) {
    let out = out.as_chunks_mut::<LINE>().0;
    let lines = out.len();
    while let Some(first) = terms.next() {
        let mut next = || terms.next().unwrap_or((first.0, 0.0));
        let group = [first, next(), next(), next()];
        let columns: [_; 4] = from_fn(|c| &x.part(group[c].0, rows).as_chunks::<LINE>().0[..lines]);
        for line in 0..lines {
            let mut sum = f64x8::load_array_ref(simd, &out[line]);
            for (column, (_, coefficient)) in columns.iter().zip(group) {
                sum += f64x8::load_array_ref(simd, &column[line]) * coefficient;
            }
            sum.store_array(&mut out[line]);
        }
    }
}
