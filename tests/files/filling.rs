//! The filling of scattered empty cells.

use crate::*;
use alb::input::Note;
use rand_core::{Rng, SeedableRng};

/// Columns of unit variance, in groups of `group` whose members have this correlation.
struct Block {
    rows: usize,
    values: Vec<f64>,
}

impl Block {
    fn new(rows: usize, columns: usize, group: usize, correlation: f64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let groups = columns / group;
        let factors: Vec<f64> = (0..rows * groups).map(|_| normal(&mut random)).collect();
        let value = |cell: usize| {
            correlation.sqrt() * factors[cell % (rows * groups)]
                + (1.0 - correlation).sqrt() * normal(&mut random)
        };
        Self { rows, values: (0..rows * columns).map(value).collect() }
    }

    fn ids(&self) -> Vec<String> {
        (0..self.rows).map(|row| format!("p{row:05}")).collect()
    }

    fn names(&self) -> Vec<String> {
        (0..self.values.len() / self.rows).map(|column| format!("x{column:04}")).collect()
    }

    /// The values with a share of the cells empty, though never in the last column.
    fn with_empties(&self, share: f64) -> Vec<f64> {
        let (mut random, mut values) = (ChaCha8Rng::seed_from_u64(2), self.values.clone());
        let last = values.len() - self.rows;
        values[..last]
            .iter_mut()
            .filter(|_| f64::from(random.next_u32()) < share * 2f64.powi(32))
            .for_each(|value| *value = f64::NAN);
        values
    }

    fn table(&self, values: Vec<f64>) -> Table {
        Table::from_matrix("block", self.ids(), self.names(), values, None).unwrap()
    }

    /// The mean squared error of `filled` in the cells that are empty in `holed`.
    fn error(&self, holed: &[f64], filled: &[f64]) -> f64 {
        let empty: Vec<usize> = (0..filled.len()).filter(|&cell| holed[cell].is_nan()).collect();
        empty.iter().map(|&cell| (filled[cell] - self.values[cell]).powi(2)).sum::<f64>() / empty.len() as f64
    }

    fn filling_error(&self, share: f64) -> f64 {
        let holed = self.with_empties(share);
        self.error(&holed, &self.table(holed.clone()).values)
    }
}

/// The variance of a member of a group given `others` of the rest.
fn least_error(correlation: f64, others: f64) -> f64 {
    1.0 - others * correlation * correlation / (1.0 + (others - 1.0) * correlation)
}

#[test]
fn comes_close_to_the_true_conditional_mean() {
    for (rows, columns, correlation, share) in
        [(2000, 10, 0.95, 0.05), (2000, 10, 0.5, 0.3), (200, 600, 0.8, 0.05)]
    {
        let error = Block::new(rows, columns, 5, correlation).filling_error(share);
        let least = least_error(correlation, 4.0 * (1.0 - share));
        assert!(error < 1.15 * least, "{error} against {least} at {rows} by {columns}");
    }
}

#[test]
fn adds_no_noise_among_unrelated_features() {
    for (rows, columns) in [(30, 20), (60, 1000), (1000, 40)] {
        let block = Block::new(rows, columns, 1, 0.0);
        let holed = block.with_empties(0.1);
        let mean = |column: &[f64]| vec![alb_core::fill::Moments::of(column).0.mean; rows];
        let by_means = block.error(&holed, &holed.chunks(rows).flat_map(mean).collect::<Vec<f64>>());
        assert!(block.filling_error(0.1) < 1.03 * by_means, "at {rows} by {columns}");
    }
}

#[test]
fn a_shared_outlier_is_no_correlation() {
    let mut block = Block::new(200, 2, 1, 0.0);
    (block.values[0], block.values[200], block.values[201]) = (500.0, 500.0, 100.0);
    let mut holed = block.values.clone();
    holed[1] = f64::NAN;
    assert_eq!(block.table(holed.clone()).values[1], alb_core::fill::Moments::of(&holed[..200]).0.mean);
}

#[test]
fn a_total_is_recovered_from_its_parts_in_any_units() {
    let mut block = Block::new(1000, 4, 1, 0.0);
    for row in 0..1000 {
        block.values[row] = block.values[1000 + row] + block.values[2000 + row] - block.values[3000 + row];
    }
    for (scale, shift) in [(1.0, 0.0), (1e-9, 0.0), (1e9, 0.0), (1e-3, 1e9)] {
        let mut holed: Vec<f64> = block.values.iter().map(|value| value * scale + shift).collect();
        (0..1000).step_by(20).for_each(|row| holed[row] = f64::NAN);
        let filled: Vec<f64> =
            block.table(holed.clone()).values.iter().map(|value| (value - shift) / scale).collect();
        assert!(block.error(&holed, &filled) < 1e-3, "at scale {scale}");
    }
}

#[test]
fn cells_that_are_empty_where_a_neighbour_is_high_are_filled_without_bias() {
    let block = Block::new(4000, 2, 2, 0.8);
    let mut holed = block.values.clone();
    (0..4000).filter(|row| block.values[4000 + row] > 0.5).for_each(|row| holed[row] = f64::NAN);
    assert!(block.error(&holed, &block.table(holed.clone()).values) < 1.1 * least_error(0.8, 1.0));
}

#[test]
fn prediction_fills_the_training_rows_bit_for_bit() {
    let block = Block::new(300, 60, 6, 0.7);
    let table = block.table(block.with_empties(0.2));
    let encoding = saved_encoding(&table, &["x0007", "x0002"]);
    let new = NewData::from_matrix("block", block.ids(), block.names(), block.with_empties(0.2), &encoding)
        .unwrap();
    assert_eq!(bits(&new.values), bits(&[column(&table, "x0007"), column(&table, "x0002")].concat()));
}

#[test]
fn rules_for_complete_columns_come_from_what_a_fit_leaves_behind() {
    let mut block = Block::new(2000, 10, 5, 0.9);
    let mut left = block.values.clone();
    left.chunks_mut(2000).for_each(<[f64]>::reverse);
    block.values.iter_mut().for_each(|value| *value = 50.0 + 10.0 * *value);
    let encoding =
        block.table(block.values.clone()).encoding.for_model(&[0], |feature| &left[feature * 2000..][..2000]);
    let holed = block.with_empties(0.1);
    let new = NewData::from_matrix("block", block.ids(), block.names(), holed.clone(), &encoding).unwrap();
    assert!(block.error(&holed, &new.values) < 100.0 * 1.2 * least_error(0.9, 3.6));
}

#[test]
fn a_neighbour_that_is_not_there_counts_as_empty() {
    let block = Block::new(500, 3, 3, 0.8);
    let encoding = saved_encoding(&block.table(block.values.clone()), &["x0000"]);
    let lacking = read_new("id,x0000,x0001\na,,2\n", &encoding).unwrap();
    assert_eq!(lacking.values, read_new("id,x0000,x0001,x0002\na,,2,\n", &encoding).unwrap().values);
    assert!((lacking.values[0] - 1.6).abs() < 0.15);
    assert_eq!(lacking.notes[1], Note::NoNeighbours(strings(&["x0002"])));
}

#[test]
fn an_encoding_holds_no_cell_and_does_not_grow_with_the_rows() {
    let saved = |rows| {
        let block = Block::new(rows, 4, 4, 0.8);
        let text = serde_json::to_string(&saved_encoding(&block.table(block.with_empties(0.1)), &["x0000"]))
            .unwrap();
        assert!(
            !block.values.iter().any(|value| text.contains(&value.to_string())) && !text.contains("p000")
        );
        text.matches(',').count()
    };
    assert_eq!(saved(200), saved(2000));
}

#[test]
fn a_lone_empty_cell_does_not_show_in_its_neighbours_means() {
    let block = Block::new(100, 2, 2, 0.8);
    let mut holed = block.values.clone();
    holed[0] = f64::NAN;
    let saved = serde_json::to_string(&saved_encoding(&block.table(holed), &["x0000"])).unwrap();
    assert!(saved.contains("\"means\":[0.0]"), "{saved}");
}
