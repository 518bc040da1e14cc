//! Deals individuals into folds, alike at every party and without a message.

use crate::numeric::scalar::hash;
use crate::numeric::sort;

/// Gives each row its fold. Every holder of a pattern sees all its members, so each can shuffle them by their
/// IDs and deal them round from the same first fold. `pattern` gives a row's holders and whether it is labelled.
/// Where there are events, `is_event` has them dealt last, which spreads them evenly too.
pub fn deal(
    (seed, count): (u64, usize),
    pattern: &dyn Fn(usize) -> (u64, bool),
    id: &dyn Fn(usize) -> u64,
    is_event: Option<&dyn Fn(usize) -> bool>,
    (order, folds): (&mut [u32], &mut [u8]),
    dealt: &mut dyn FnMut(&[u32]),
    room: &mut [f64],
) {
    let key = |row| {
        let (holders, labelled) = pattern(row);
        let shuffled = hash(seed, id(row));
        let rank = is_event.map_or(shuffled, |is_event| u64::from(is_event(row)) << 63 | shuffled >> 1);
        [holders, u64::from(labelled) << 63 | rank >> 1]
    };
    sort::by_key(order, &key, room);
    for members in order.chunk_by(|&a, &b| pattern(a as usize) == pattern(b as usize)) {
        let (holders, labelled) = pattern(members[0] as usize);
        let first = (hash(hash(seed, holders), labelled.into()) % count as u64) as usize;
        for (turn, &row) in members.iter().enumerate() {
            folds[row as usize] = ((first + turn) % count) as u8;
        }
        dealt(members);
    }
}
