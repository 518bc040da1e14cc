//! Reads the CSV files that `alb` writes as typed columns. Their numbers come back to the bit.

use crate::output::tables::text_cell;
use crate::types::error::Error;

/// The columns that stay text even where all cells look like numbers, or are empty.
const TEXT: [&str; 9] =
    ["blocks", "feature", "group", "id", "level", "no_interval", "note", "party", "variable"];

/// Named columns of results.
pub type Table = Vec<(String, Cells)>;

/// A column of results.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    /// Numbers, with NaN for an empty cell.
    Numbers(Vec<f64>),
    /// Text, with `None` for an empty cell.
    Text(Vec<Option<String>>),
}

/// The table in a file, with its rows in the order of their `ranks`, if there are any.
pub(super) fn read(file: &[u8], ranks: Option<&[u64]>) -> Result<Table, Error> {
    let damaged = |cause| Error::Usage(format!("a table of results is damaged: {cause}"));
    let mut csv = csv::Reader::from_reader(file);
    let header = csv.headers().map_err(damaged)?.clone();
    let rows = csv.into_records().collect::<Result<Vec<_>, _>>().map_err(damaged)?;
    let mut order: Vec<usize> = (0..rows.len()).collect();
    ranks.inspect(|ranks| order.sort_by_key(|&row| ranks[row]));
    let column = |(place, name): (usize, &str)| {
        let cells = || order.iter().map(|&row| &rows[row][place]);
        let number = |cell: &str| if cell.is_empty() { Some(f64::NAN) } else { cell.parse().ok() };
        let numbers = if TEXT.contains(&name) { None } else { cells().map(number).collect() };
        let text =
            || Cells::Text(cells().map(|cell| (!cell.is_empty()).then(|| plain(cell).into())).collect());
        (name.into(), numbers.map_or_else(text, Cells::Numbers))
    };
    Ok(header.iter().enumerate().map(column).collect())
}

/// Undoes [`text_cell`].
fn plain(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| text_cell(text) == cell).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_back_as_they_were() {
        for name in ["=1+1", "'=1", "'quoted", "-7", "'-7", "007"] {
            let file = format!("id,prediction\n{},0.1\n", text_cell(name));
            let expected = [Cells::Text(vec![Some(name.into())]), Cells::Numbers(vec![0.1])];
            let table = read(file.as_bytes(), None).unwrap();
            assert!(table.into_iter().map(|(_, cells)| cells).eq(expected), "{name}");
        }
    }
}
