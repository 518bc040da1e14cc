//! Tables and numbers as the terminal shows them.

use crate::types::numbers;
use comfy_table::{CellAlignment, Table, presets};

/// Columns of text, then columns of numbers.
pub(super) fn table(
    header: impl IntoIterator<Item = String>,
    text_columns: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.into_iter().collect::<Vec<_>>()).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= text_columns {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// With a plain minus sign, which a program can read if the number is pasted into it.
pub(super) fn figure(value: f64) -> String {
    numbers::figure(value).replace('−', "-")
}

/// Likewise, coefficients or their ratios.
pub(super) fn effects<const N: usize>(values: [f64; N], as_ratios: bool) -> [String; N] {
    numbers::effects(values, as_ratios).map(|effect| effect.replace('−', "-"))
}
