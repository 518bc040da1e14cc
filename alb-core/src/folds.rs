//! Deals individuals into folds, alike at every party and without a message.

use crate::sort;

/// SplitMix64's finalizer, applied to a seed and a value.
pub fn hash(seed: u64, value: u64) -> u64 {
    let mix = |z: u64| {
        let z = z.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    };
    mix(mix(seed) ^ value)
}

/// Gives each row its fold. Every holder of a pattern sees all its members, so each can shuffle them by their
/// IDs and deal them round from the same first fold. `pattern` gives a row's holders and whether it is labelled.
pub fn deal(
    (seed, count): (u64, usize),
    pattern: &dyn Fn(usize) -> (u64, bool),
    id: &dyn Fn(usize) -> u64,
    order: &mut [u32],
    folds: &mut [u8],
    dealt: &mut dyn FnMut(&[u32]),
) {
    sort::by_key(order, &|row| {
        let (holders, labelled) = pattern(row);
        [holders, u64::from(labelled) << 63 | hash(seed, id(row)) >> 1]
    });
    for members in order.chunk_by(|&a, &b| pattern(a as usize) == pattern(b as usize)) {
        let (holders, labelled) = pattern(members[0] as usize);
        let first = (hash(hash(seed, holders), labelled.into()) % count as u64) as usize;
        for (turn, &row) in members.iter().enumerate() {
            folds[row as usize] = ((first + turn) % count) as u8;
        }
        dealt(members);
    }
}
