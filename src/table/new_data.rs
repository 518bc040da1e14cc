//! One party's data for a prediction.

use super::encoding::Encoding;
use super::filling::Empties;
use super::response::{self, Coding};
use super::{categories, filling};
use crate::formats::columns::{Columns, values::Values};
use crate::formats::source::Source;
use crate::formats::{columns, open};
use crate::frame::cell::same_name;
use crate::frame::data::{Frame, Kind};
use crate::frame::head::Head;
use crate::frame::missing::Declared;
use crate::frame::role::Role;
use crate::frame::roles::{self, Chooser, Roles};
use crate::frame::{cells, grid, ids};
use crate::types::input_error::{Cause, InputError, Unit};
use crate::types::names::nearest;
use crate::types::note::{Note, note_any};
use crate::types::reading::ReadOptions;
use std::collections::HashMap;
use std::path::Path;

/// One party's data, ready for a prediction.
#[derive(Clone, Debug)]
pub struct NewData {
    /// The individuals that the party holds, sorted.
    pub ids: Vec<String>,
    /// The filled columns of [`Encoding::features`], one after another.
    pub values: Vec<f64>,
    /// Individuals that are listed with every feature empty, sorted. They are not in `ids`.
    pub absent: Vec<String>,
    /// Each ID that [`ReadOptions::loose_ids`] changed, with its spelling in the file.
    pub spellings: Vec<(String, String)>,
    /// Everything that was filled or ignored.
    pub notes: Vec<Note>,
    pub(crate) empties: Empties,
    pub(crate) responses: Responses,
    /// Where each individual was listed, held or absent, in the order of their IDs.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only data frames keep their order"))]
    pub(crate) lines: Vec<u64>,
}

/// The true responses that new data have, each with its ID, or why they cannot be read. That stops no prediction.
type Responses = Result<(Vec<(String, f64)>, Coding), String>;

impl NewData {
    /// Takes a party's new data from memory, laid out as for [`Table::from_matrix`](crate::Table::from_matrix).
    pub fn from_matrix(
        name: &str,
        ids: Vec<String>,
        features: Vec<String>,
        values: Vec<f64>,
        encoding: &Encoding,
    ) -> Result<Self, InputError> {
        Self::from_matrix_matching(name, ids, features, values, encoding, false)
    }

    /// As [`Self::from_matrix`], and with `loose_ids` as in [`ReadOptions`].
    pub(crate) fn from_matrix_matching(
        name: &str,
        ids: Vec<String>,
        features: Vec<String>,
        values: Vec<f64>,
        encoding: &Encoding,
        loose_ids: bool,
    ) -> Result<Self, InputError> {
        let build = || -> Result<Self, InputError> {
            check_columns(encoding, &features)?;
            let (mut frame, mut notes) = (Frame::from_matrix(ids, features, values)?, Vec::new());
            let mut declared = Declared::default();
            encoding.declare(&mut declared);
            cells::empty_codes(&mut frame, &declared, &mut notes);
            Self::build(frame, &[], encoding, notes, &ReadOptions { loose_ids, ..ReadOptions::default() })
        };
        build().map_err(|error| error.of(name, name))
    }

    /// Takes a party's named columns from memory, and treats them as a file's.
    pub fn from_columns(
        party: &str,
        columns: &[(String, Values)],
        encoding: &Encoding,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        Self::from_typed(party, columns, encoding, options)
    }

    pub(crate) fn from_typed(
        party: &str,
        columns: impl Columns,
        encoding: &Encoding,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let build = || {
            let source = columns::source((columns::head(&columns, &options.limits)?, columns));
            Self::from_source(party, source, encoding, encoding.options(party, options))
        };
        build().map_err(|error| error.counting(Unit::Row).of(party, party))
    }

    pub(crate) fn read(
        path: &Path,
        party: &str,
        encoding: &Encoding,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let options = encoding.options(party, options);
        let hinted =
            ReadOptions { id: options.id.clone().or(encoding.reading.id.clone()), ..options.clone() };
        // A header with the model's columns is the right way round, however the file was in training.
        let is_upright = |head: &Head| {
            let known = head.names.iter().filter(|name| encoding.column(name).is_some()).count();
            encoding.reading.transposed
                && known > head.rows.iter().filter(|row| encoding.column(&row.text(0)).is_some()).count()
        };
        let source = open::open(path, &hinted, is_upright)?;
        let unit = source.head.unit;
        Self::from_source(party, source, encoding, options).map_err(|error| error.counting(unit))
    }

    fn from_source(
        party: &str,
        Source { mut head, body }: Source,
        encoding: &Encoding,
        mut options: ReadOptions,
    ) -> Result<Self, InputError> {
        let mut notes = std::mem::take(&mut head.notes);
        note_any(&mut notes, Note::OtherCase, respell(&mut head.names, encoding));
        let as_in_training =
            encoding.reading.id.clone().filter(|id| matches!(roles::find(&head.names, id), Ok(Some(_))));
        options.id = options.id.or(as_in_training);
        let checked = check_columns(encoding, &head.names);
        if checked.is_err() && head.rows.iter().any(|row| encoding.column(&row.text(0)).is_some()) {
            return Err(Cause::Transposed("the features are rows").into());
        }
        checked?;

        let mut column_roles = vec![Role::Presence; encoding.columns.len()];
        for recipe in &encoding.recipes {
            column_roles[recipe.column] =
                if recipe.level.is_some() { Role::Categories } else { Role::Feature };
        }
        let wanted = [Some(&options.response), options.event.as_ref()].into_iter().flatten();
        let responses: Vec<_> =
            wanted.filter_map(|name| Some(&*head.names[roles::find(&head.names, name).ok()??])).collect();
        let role = |name: &str| match encoding.column(name) {
            Some(column) => column_roles[column],
            None if responses.contains(&name) => Role::Response,
            None => Role::Skipped,
        };
        let mut roles = Roles::new(&head, &mut Chooser::new(&head.names, party), &options, &mut notes, role)?;
        if let Some(id) = roles.id.map(|id| &head.names[id]).filter(|id| encoding.column(id).is_some()) {
            return Err(Cause::TwoRoles("one of the model's features", roles::ID_ROLE).under(id));
        }
        encoding.declare(&mut roles.declared);
        let frame = body.read(&head, &roles, &options, &mut notes)?;
        Self::build(frame, &head.names, encoding, notes, &options)
    }

    fn build(
        mut frame: Frame,
        header: &[String],
        encoding: &Encoding,
        mut notes: Vec<Note>,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let loose_id = if encoding.reading.r_names { ids::loose_id } else { ids::loose_number };
        let spellings = if options.loose_ids { frame.loosen_ids(loose_id) } else { Vec::new() };
        let responses = read_responses(&mut frame, header, options);
        let stored = decode(&mut frame, encoding, &mut notes)?;
        let rows = frame.sorted_rows()?;
        let lines = rows.iter().map(|&row| frame.lines[row]).collect();
        let [held, absent] = if encoding.columns.is_empty() {
            [rows, Vec::new()]
        } else {
            frame.held_and_absent(rows, stored.iter().flatten().copied())
        };
        if !absent.is_empty() {
            notes.push(Note::Absent(absent.len()));
        }
        let absent = absent.iter().map(|&row| frame.ids[row].clone()).collect();
        frame.keep_rows(&held);

        let (rows, mut values, mut empties) = (held.len(), Vec::new(), Empties::default());
        grid::grow(&mut values, rows * encoding.recipes.len(), 8 * frame.values.len(), &options.limits)?;
        let (mut filled, mut lacking) = (vec![0; encoding.columns.len()], Vec::new());
        let mut far = vec![0; encoding.columns.len()];
        for (feature, recipe) in encoding.recipes.iter().enumerate() {
            let cells = &mut values[feature * rows..][..rows];
            match stored[recipe.column] {
                _ if recipe.moments.scale == 0.0 => {}
                Some(column) => cells.iter_mut().zip(frame.column(column)).for_each(|(value, &cell)| {
                    *value = recipe.level.map_or(cell, |level| categories::indicator(cell, level));
                }),
                None => {
                    cells.fill(f64::NAN);
                    lacking.push(encoding.columns[recipe.column].clone());
                }
            }
            let empty = cells.iter().filter(|value| value.is_nan()).count();
            empties.push(cells, empty);
            if feature < encoding.yielded {
                filled[recipe.column] = filled[recipe.column].max(empty);
                if recipe.level.is_none() && recipe.moments.scale > 0.0 {
                    far[recipe.column] = cells.iter().filter(|&&value| recipe.is_far(value)).count();
                }
            }
        }
        note_any(&mut notes, Note::OutOfRange, encoding.named_counts(far));
        filling::fill(&mut values, rows, &encoding.recipes, encoding.yielded, &empties);
        values.truncate(rows * encoding.yielded);
        let filled = encoding.named_counts(filled);
        if !filled.is_empty() {
            notes.push(Note::Filled(filled));
            lacking.sort_unstable();
            lacking.dedup();
            note_any(&mut notes, Note::NoNeighbours, lacking);
        }
        Ok(Self { ids: frame.ids, values, absent, spellings, notes, responses, empties, lines })
    }
}

fn read_responses(frame: &mut Frame, header: &[String], options: &ReadOptions) -> Responses {
    let Frame { columns, refusals, .. } = frame;
    let is_response =
        |name: &str| columns.iter().any(|column| column.role == Role::Response && column.name == name);
    let mut refused: Vec<_> =
        refusals.extract_if(.., |refusal| refusal.column().is_some_and(is_response)).collect();
    for (place, column) in frame.columns.iter().enumerate() {
        if let Kind::Mixed(texts) = frame.kind(place)
            && column.role == Role::Response
            && same_name(&column.name, &options.response)
        {
            refused.extend(categories::not_numbers(column, texts));
        }
    }
    let read =
        InputError::join(refused).and_then(|()| response::read(frame, header, options, &mut Vec::new()));
    let (responses, coding) = read.map_err(|error| error.cause().to_string())?;
    let known =
        frame.ids.iter().zip(responses.unwrap_or_default()).filter(|(_, response)| !response.is_nan());
    Ok((known.map(|(id, response)| (id.clone(), response)).collect(), coding))
}

/// Gives columns their spelling in training, where only the letter case differs and no other could be meant.
/// Returns the names that were restored.
fn respell(names: &mut [String], encoding: &Encoding) -> Vec<String> {
    let mut lacking = vec![true; encoding.columns.len()];
    let mut unknown = HashMap::<String, Vec<usize>>::new();
    for (place, name) in names.iter().enumerate() {
        match encoding.column(name) {
            Some(column) => lacking[column] = false,
            None => unknown.entry(name.to_lowercase()).or_default().push(place),
        }
    }
    let mut lacking: Vec<(String, &String)> = (encoding.columns.iter().zip(lacking))
        // A lone letter's case often is the difference, as between a feature Y and the response y.
        .filter(|(name, lacking)| *lacking && name.len() > 1)
        .map(|(name, _)| (name.to_lowercase(), name))
        .collect();
    lacking.sort_unstable();
    let mut restored = Vec::new();
    for alike in lacking.chunk_by(|a, b| a.0 == b.0) {
        if let ([(_, name)], Some(&[place])) = (alike, unknown.get(&alike[0].0).map(Vec::as_slice)) {
            names[place].clone_from(name);
            restored.push(names[place].clone());
        }
    }
    restored
}

/// Refuses a damaged encoding, and columns that lack one that it needs.
fn check_columns(encoding: &Encoding, names: &[String]) -> Result<(), InputError> {
    if !encoding.check() {
        return Err(Cause::DamagedEncoding.into());
    }
    let mut there = vec![false; encoding.columns.len()];
    names.iter().filter_map(|name| encoding.column(name)).for_each(|column| there[column] = true);
    let mut lacking: Vec<usize> =
        encoding.recipes[..encoding.yielded].iter().map(|recipe| recipe.column).collect();
    lacking.retain(|&column| !std::mem::replace(&mut there[column], true));
    InputError::join(lacking.into_iter().enumerate().map(|(index, column)| {
        let name = encoding.columns[column].clone();
        // Only the first is shown with a suggestion.
        let unknown = names.iter().take_while(|_| index == 0).filter(|name| encoding.column(name).is_none());
        Cause::MissingColumn { nearest: nearest(&name, unknown.map(String::as_str)).map(String::from), name }
            .into()
    }))
}

/// Turns categories into the numbers of their levels. Returns where the frame has each of the encoding's columns.
fn decode(
    frame: &mut Frame,
    encoding: &Encoding,
    notes: &mut Vec<Note>,
) -> Result<Vec<Option<usize>>, InputError> {
    let (mut stored, mut refusals) =
        (vec![None; encoding.columns.len()], std::mem::take(&mut frame.refusals));
    for (place, column) in frame.columns.iter().enumerate() {
        let Some(known) = encoding.column(&column.name) else { continue };
        if stored[known].replace(place).is_some_and(|earlier| !frame.same_cells(earlier, place)) {
            refusals.push(Cause::RepeatedName.under(&column.name));
        }
    }
    let mut unseen = vec![0; stored.len()];
    for (known, place) in stored.iter().enumerate().filter_map(|(known, place)| Some((known, (*place)?))) {
        let (column, cells) = frame.column_mut(place);
        let labels = column.labels.take().filter(|_| !column.refused);
        let texts = labels.as_ref().map_or(&[][..], |labels| &labels.all);
        let Some(levels) = encoding.levels_of(known) else {
            refusals.extend(categories::not_numbers(column, texts));
            continue;
        };
        let error =
            categories::error_value(texts.iter().filter(|label| !levels.names().contains(&label.text)));
        refusals.extend(error.map(|(line, cause)| cause.at(line).under(&column.name)));
        unseen[known] = levels.decode(labels.as_deref(), cells);
    }
    note_any(notes, Note::Unseen, encoding.named_counts(unseen));
    InputError::join(refusals).map(|()| stored)
}
