//! Sorts rows by a key, without moving them.

/// A key and its row. Sorting these is several times faster than looking the keys up.
type Entry = [u64; 3];

/// The numbers that a sort of so many rows needs room for.
pub const fn room(rows: usize) -> usize {
    rows.saturating_mul(size_of::<Entry>() / size_of::<f64>())
}

/// Fills `order` with its own indices, sorted by their keys and then by themselves.
pub fn by_key(order: &mut [u32], key: &dyn Fn(usize) -> [u64; 2], room: &mut [f64]) {
    let entries: &mut [Entry] = bytemuck::cast_slice_mut(&mut room[..self::room(order.len())]);
    for (row, entry) in entries.iter_mut().enumerate() {
        let [first, second] = key(row);
        *entry = [first, second, row as u64];
    }
    entries.sort_unstable_by_key(|&[first, second, row]| (u128::from(first) << 64 | u128::from(second), row));
    order.iter_mut().zip(entries).for_each(|(slot, entry)| *slot = entry[2] as u32);
}
