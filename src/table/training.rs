//! One party's data for a fit.

use super::categories::References;
use super::checks::{self, Context};
use super::encoding::Encoding;
use super::features::{encode, find_duplicates, measure};
use super::filling::{self, Empties};
use super::response::{self, Coding};
use crate::frame::data::{self, Frame};
use crate::frame::missing::split_entry;
use crate::types::input_error::{Cause, InputError};
use crate::types::note::{Note, note_any};
use crate::types::reading::{InputLimits, ReadOptions};
use serde::{Deserialize, Serialize};

/// One party's data, ready for a fit. Nothing in it but `places`, `header` and `notes` depends on the order
/// of rows or columns.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The party's name.
    pub name: String,
    /// The individuals that the party holds, sorted.
    pub ids: Vec<String>,
    /// Their responses, NaN where missing. `None` if there is no response column. Text is numbered in its order, and a
    /// time has a sign for its event column's value, until a fit has settled which value is the event.
    pub response: Option<Vec<f64>>,
    /// The features' names, sorted. An indicator is called `column=level`.
    pub features: Vec<String>,
    /// Each feature's rank in the order of the file's columns.
    pub places: Vec<usize>,
    /// The features, filled, one whole column after another. Constant and empty features,
    /// and copies, are zero throughout.
    pub values: Vec<f64>,
    /// Each feature that was a copy, with the feature that it was a copy of.
    pub duplicates: Vec<(usize, usize)>,
    /// Individuals with a response but no feature here, sorted. They are not in `ids`.
    pub response_only: Vec<(String, f64)>,
    /// The names in the [`ReadOptions`], as in [`ReadOptions::exclude`], that meant a column.
    pub matched: Vec<String>,
    /// The names of all columns, for suggestions.
    pub header: Vec<String>,
    /// What turns a new file into the same features.
    pub encoding: Encoding,
    /// Everything that was filled, encoded or dropped.
    pub notes: Vec<Note>,
    /// What was asked of its file, if it came from one.
    pub(crate) reading: Option<Requested>,
    pub(crate) empties: Empties,
    pub(crate) coding: Coding,
    /// The columns whose reference category the user has chosen.
    pub(crate) references: References,
}

/// The [`ReadOptions`] that bear on more than one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Requested {
    pub response: String,
    /// The names that must mean a column at some party, each after its option.
    pub columns: Vec<(String, String)>,
    pub loose_ids: bool,
}

impl Requested {
    pub fn new(options: &ReadOptions) -> Self {
        let before_text = |entries: &[String]| -> Vec<String> {
            entries.iter().filter_map(|entry| Some(split_entry(entry)?.0.into())).collect()
        };
        let named = [
            ("`exclude`", options.exclude.clone()),
            ("`categorical`", options.categorical.clone()),
            ("`reference`", options.references.iter().map(|(column, _)| column.clone()).collect()),
            ("`numeric`", options.numeric.clone()),
            ("`missing`", before_text(&options.missing)),
            ("`not_missing`", before_text(&options.not_missing)),
            ("`block`", options.blocks.iter().map(|(_, pattern)| pattern.clone()).collect()),
        ];
        let columns =
            named.into_iter().flat_map(|(option, names)| names.into_iter().map(|name| (option.into(), name)));
        Self { response: options.response.clone(), columns: columns.collect(), loose_ids: options.loose_ids }
    }
}

impl Table {
    /// Takes a party's data from memory: `values` holds one whole column after another, NaN where empty.
    /// They are checked and filled as a file's are, but a number such as -999 only gets a warning. Errors count
    /// rows as lines. [`Input::from_columns`](crate::input::Input::from_columns) takes text and options as well.
    pub fn from_matrix(
        name: &str,
        ids: Vec<String>,
        features: Vec<String>,
        values: Vec<f64>,
        response: Option<Vec<f64>>,
    ) -> Result<Self, InputError> {
        let build = || {
            let header = features.clone();
            let mut frame = Frame::from_matrix(ids, features, values)?;
            if let Some(response) = &response {
                let (found, expected) = (response.len(), frame.ids.len());
                if found != expected {
                    return Err(Cause::Mismatch { what: "responses", found, expected }.into());
                }
                data::check_finite(response).map_err(|error| error.under("response"))?;
            }
            let mut notes = Vec::new();
            checks::check(&mut frame, &Context { is_matrix: true, ..Context::default() }, &mut notes)?;
            let mut table =
                Self::build(name.into(), frame, response, notes, References::new(), &InputLimits::default())?;
            table.encoding.reading.r_names = true;
            Ok(Self { header, ..table })
        };
        build().map_err(|error: InputError| error.of(name, name))
    }

    /// As [`Self::from_matrix`], for a Cox model. `events` has 1 where the time is an event's, 0 where it is censored,
    /// and NaN where that is not known.
    pub fn from_survival(
        name: &str,
        ids: Vec<String>,
        features: Vec<String>,
        values: Vec<f64>,
        times: &[f64],
        events: &[f64],
    ) -> Result<Self, InputError> {
        let (mut notes, line) = (Vec::new(), |row: usize| row as u64 + 1);
        let odd = events.iter().position(|&event| event != 0.0 && event != 1.0 && !event.is_nan());
        let response = if events.len() != times.len() {
            Err(Cause::Mismatch { what: "events", found: events.len(), expected: times.len() }.into())
        } else if let Some(row) = odd {
            let cause =
                Cause::ThirdValue { value: events[row].to_string(), others: vec!["0".into(), "1".into()] };
            Err(cause.at(line(row)).under("event"))
        } else {
            response::survival(times, events, line, &mut notes).map_err(|error| error.under("response"))
        };
        let response = response.map_err(|error| error.of(name, name))?;
        let mut table = Self::from_matrix(name, ids, features, values, Some(response))?;
        table.notes.append(&mut notes);
        Ok(Self { coding: Coding::zero_and_one(true), ..table })
    }

    /// The rows, as places in `ids`, in which a feature was empty and has been filled. They come in order.
    pub fn filled_rows(&self, feature: usize) -> impl Iterator<Item = usize> {
        self.empties.rows(feature)
    }

    /// The party of the file that it came from. That is its own name, unless it is one of the file's blocks.
    pub(crate) fn source(&self) -> &str {
        self.encoding.reading.split.as_ref().map_or(&self.name, |(party, _)| party)
    }

    /// Whether its IDs were replaced by their loose forms.
    pub(crate) fn has_loose_ids(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.loose_ids)
    }

    /// Each feature's [`value_spacing`](alb_core::value_spacing), measured on the cells that were not filled. It reads `values`,
    /// so call it before a fit changes them.
    pub fn gaps(&self) -> Vec<f64> {
        let mut observed = Vec::new();
        let gap = |(feature, cells): (usize, &[f64])| {
            if !self.empties.any(feature) {
                return alb_core::value_spacing(cells);
            }
            cells.clone_into(&mut observed);
            self.empties.rows(feature).for_each(|row| observed[row] = f64::NAN);
            alb_core::value_spacing(&observed)
        };
        self.values.chunks(self.ids.len()).take(self.features.len()).enumerate().map(gap).collect()
    }

    /// Encodes and fills a frame that has been checked.
    pub(super) fn build(
        name: String,
        mut frame: Frame,
        response: Option<Vec<f64>>,
        mut notes: Vec<Note>,
        references: References,
        limits: &InputLimits,
    ) -> Result<Self, InputError> {
        if frame.ids.is_empty() {
            return Err(Cause::NoRows.into());
        }
        let [mut held, mut absent] = frame.held_and_absent(frame.sorted_rows()?, 0..frame.columns.len());
        if held.is_empty() {
            // Without a single value this is a party without features, which holds all of its rows.
            std::mem::swap(&mut held, &mut absent);
            note_any(&mut notes, Note::Empty, frame.columns.drain(..).map(|column| column.name).collect());
        } else if !absent.is_empty() {
            notes.push(Note::Absent(absent.len()));
        }
        let labelled = |&row: &usize| {
            Some(response.as_ref()?[row]).filter(|y| !y.is_nan()).map(|y| (frame.ids[row].clone(), y))
        };
        let response_only = absent.iter().filter_map(labelled).collect();
        let response = response.map(|response| held.iter().map(|&row| response[row]).collect());
        frame.keep_rows(&held);

        let (mut encoding, places) = encode(&mut frame, &references, &mut notes, limits)?;
        let Frame { ids, mut values, .. } = frame;
        let rows = ids.len();
        let duplicates = find_duplicates(&values, rows);
        let empties = measure(&mut values, rows, &mut encoding, &duplicates, &mut notes);
        let recipes = &mut encoding.recipes;
        let targets: Vec<usize> = (0..recipes.len()).filter(|&feature| empties.any(feature)).collect();
        let rules = filling::learn(recipes, &targets, |feature| {
            (&values[feature * rows..][..rows], recipes[feature].moments)
        });
        targets.into_iter().zip(rules).for_each(|(feature, rule)| recipes[feature].rule = rule);
        filling::fill(&mut values, rows, recipes, recipes.len(), &empties);

        let features = recipes.iter().map(|recipe| recipe.name.clone()).collect();
        let (matched, header) = Default::default();
        Ok(Self {
            name,
            ids,
            response,
            features,
            places,
            values,
            duplicates,
            response_only,
            matched,
            header,
            encoding,
            notes,
            reading: None,
            empties,
            coding: Coding::default(),
            references,
        })
    }
}
