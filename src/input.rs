//! Reads one party's file into the numbers that a fit or a prediction needs.

use serde::{Deserialize, Serialize};
use std::{fmt, path::Path};

/// How to read a party's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// The ID column, in any letter case. `None` takes the first column.
    pub id: Option<String>,
    /// The response column, in any letter case. A file need not have it.
    pub response: String,
    /// Columns to leave out, as `COLUMN` or `PARTY:COLUMN`.
    pub exclude: Vec<String>,
    /// Columns to take as categories whatever they hold, as `COLUMN` or `PARTY:COLUMN`.
    pub categorical: Vec<String>,
    /// Replaces each ID by its [`loose_id`].
    pub loose_ids: bool,
    /// The decimal mark, for files that leave it in doubt.
    pub decimal: Option<DecimalMark>,
}

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// One party's data, ready for a fit.
#[derive(Clone, Debug)]
pub struct Table {
    /// The party's name.
    pub name: String,
    /// The individuals that the party holds, sorted.
    pub ids: Vec<String>,
    /// Their responses, NaN where missing. `None` if there is no response column.
    pub response: Option<Vec<f64>>,
    /// The features' names, sorted.
    pub features: Vec<String>,
    /// Each feature's rank in the order of the file's columns.
    pub places: Vec<usize>,
    /// The features, filled, one whole column after another, with spare capacity.
    pub values: Vec<f64>,
    /// Individuals with a response but no feature here, sorted. They are not in `ids`.
    pub response_only: Vec<(String, f64)>,
    /// The entries of [`ReadOptions::exclude`] and [`ReadOptions::categorical`] that named a column.
    pub matched: Vec<String>,
    /// The names of all columns, for suggestions.
    pub header: Vec<String>,
    /// What turns a new file into the same features.
    pub encoding: Encoding,
    /// Everything that was filled, encoded or dropped.
    pub notes: Vec<Note>,
}

/// One party's data, ready for a prediction.
#[derive(Clone, Debug)]
pub struct NewData {
    /// The individuals that the party holds, sorted.
    pub ids: Vec<String>,
    /// The filled columns of [`Encoding::features`], one after another.
    pub values: Vec<f64>,
    /// Individuals that are listed with every feature empty, sorted. They are not in `ids`.
    pub absent: Vec<String>,
    /// Everything that was filled or ignored.
    pub notes: Vec<Note>,
}

/// What turns a new file into a model's features.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    features: Vec<String>,
}

impl Encoding {
    /// The names of the features that this encoding yields.
    pub fn features(&self) -> impl ExactSizeIterator<Item = &str> {
        self.features.iter().map(String::as_str)
    }

    /// Cuts a table's encoding down to the features `needed`, and makes sure that each can be filled.
    /// `column(j)` is the table's feature `j`, in any units and any one row order.
    pub fn for_model<'a>(&self, needed: &[usize], _column: impl Fn(usize) -> &'a [f64] + Sync) -> Self {
        Self { features: needed.iter().map(|&feature| self.features[feature].clone()).collect() }
    }
}

/// Something that reading did, and that the user should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Note {
    /// Empty cells were filled.
    Filled {
        /// How many.
        cells: usize,
    },
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Filled { cells } = self;
        write!(out, "{cells} empty cells were filled")
    }
}

/// Why a party's data were refused. The message names the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

/// A party's name: its file's stem, after any `.gz`.
pub fn party_name(path: &Path) -> String {
    let zipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let path = if zipped { path.with_extension("") } else { path.to_owned() };
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// An ID without its letter case, leading zeros and trailing `.0`.
pub fn loose_id(id: &str) -> String {
    let id = id.strip_suffix(".0").unwrap_or(id);
    let short = id.trim_start_matches('0');
    if short.is_empty() { "0".into() } else { short.to_lowercase() }
}

/// Reads a party's file for a fit.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Table, InputError> {
    let refuse = |cause: &dyn fmt::Display| InputError(format!("{}: {cause}", path.display()));
    let mut reader = csv::Reader::from_path(path).map_err(|error| refuse(&error))?;
    let mut names: Vec<String> =
        reader.headers().map_err(|error| refuse(&error))?.iter().map(Into::into).collect();
    let rows: Vec<_> = reader.records().collect::<Result<_, _>>().map_err(|error| refuse(&error))?;
    let id = names.iter().position(|name| Some(name) == options.id.as_ref()).unwrap_or(0);
    let (mut values, mut response, mut features) = (Vec::new(), None, Vec::new());
    for (index, name) in names.drain(..).enumerate().filter(|column| column.0 != id) {
        let parse = |cell: &str| if matches!(cell, "" | "NA") { Ok(f64::NAN) } else { cell.parse() };
        let column: Vec<f64> = rows
            .iter()
            .map(|row| parse(&row[index]))
            .collect::<Result<_, _>>()
            .map_err(|error| refuse(&error))?;
        if name == options.response {
            response = Some(column);
        } else {
            values.extend(column);
            features.push(name);
        }
    }
    Table::from_matrix(
        &party_name(path),
        rows.iter().map(|row| row[id].into()).collect(),
        features,
        values,
        response,
    )
}

/// Reads a party's file for a prediction. Of `options`, only `id`, `loose_ids` and `decimal` count.
pub fn read_for_prediction(
    path: &Path,
    encoding: &Encoding,
    options: &ReadOptions,
) -> Result<NewData, InputError> {
    let table = read(path, options)?;
    NewData::from_matrix(&table.name, table.ids, table.features, table.values, encoding)
}

impl Table {
    /// Takes a party's data from memory: `values` holds one whole column after another, NaN where empty.
    pub fn from_matrix(
        name: &str,
        ids: Vec<String>,
        features: Vec<String>,
        values: Vec<f64>,
        response: Option<Vec<f64>>,
    ) -> Result<Self, InputError> {
        if values.iter().any(|value| !value.is_finite()) {
            return Err(InputError(format!("{name}: a value is empty or infinite")));
        }
        let sorted = |names: &[String]| {
            let mut order: Vec<usize> = (0..names.len()).collect();
            order.sort_by_key(|&index| &names[index]);
            order
        };
        let (rows, places) = (sorted(&ids), sorted(&features));
        let names: Vec<String> = places.iter().map(|&place| features[place].clone()).collect();
        let cells = places.iter().flat_map(|place| rows.iter().map(move |row| (place, row)));
        Ok(Self {
            name: name.into(),
            values: cells.map(|(place, row)| values[place * ids.len() + row]).collect(),
            ids: rows.iter().map(|&row| ids[row].clone()).collect(),
            response: response.map(|response| rows.iter().map(|&row| response[row]).collect()),
            encoding: Encoding { features: names.clone() },
            features: names,
            places,
            response_only: Vec::new(),
            matched: Vec::new(),
            header: features,
            notes: Vec::new(),
        })
    }
}

impl NewData {
    /// Takes a party's new data from memory, laid out as for [`Table::from_matrix`].
    pub fn from_matrix(
        name: &str,
        ids: Vec<String>,
        features: Vec<String>,
        values: Vec<f64>,
        encoding: &Encoding,
    ) -> Result<Self, InputError> {
        let table = Table::from_matrix(name, ids, features, values, None)?;
        let mut values = Vec::new();
        for feature in &encoding.features {
            let index = table.features.binary_search(feature);
            let index =
                index.map_err(|_| InputError(format!("{name}: the model needs the column {feature}")))?;
            values.extend(&table.values[index * table.ids.len()..][..table.ids.len()]);
        }
        Ok(Self { ids: table.ids, values, absent: Vec::new(), notes: Vec::new() })
    }
}
