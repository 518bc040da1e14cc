//! Turns a frame's columns into the features of a fit.

use super::categories;
use super::categories::{Levels, References};
use super::encoding::Encoding;
use super::filling::Empties;
use super::recipe::Recipe;
use crate::frame::data::Frame;
use crate::frame::{grid, outliers};
use crate::types::input_error::{Cause, InputError};
use crate::types::note::{Note, note_any};
use crate::types::reading::{InputLimits, RARE};
use alb_core::fill::Moments;

/// The mean and spread of fewer values than this would give the values away.
const FEWEST_VALUES: usize = 3;

/// Turns a checked frame's values into features, sorted by name. Returns each one's rank in the file as well.
pub fn encode(
    frame: &mut Frame,
    chosen: &References,
    notes: &mut Vec<Note>,
    limits: &InputLimits,
) -> Result<(Encoding, Vec<usize>), InputError> {
    let rows = frame.ids.len();
    let mut order: Vec<usize> = (0..frame.columns.len()).collect();
    order.sort_by_key(|&stored| &frame.columns[stored].name);
    let (mut repeated, mut unused) = (Vec::new(), Vec::new());
    for same in
        order.chunk_by(|&a, &b| frame.columns[a].name == frame.columns[b].name).filter(|same| same.len() > 1)
    {
        repeated.push(frame.columns[same[0]].name.clone());
        unused.extend(&same[1..]);
    }
    order.dedup_by(|a, b| frame.columns[*a].name == frame.columns[*b].name);
    note_any(notes, Note::Repeated, repeated);

    // Each feature with the column of `values` that holds it, and its column's place in the file.
    let mut features = Vec::with_capacity(order.len());
    let mut encoding = Encoding::default();
    let (mut yes_no, mut references, mut rare) = (Vec::new(), Vec::new(), Vec::new());
    for (index, stored) in order.into_iter().enumerate() {
        let (column, cells) = frame.column_mut(stored);
        let column = column.take();
        let recipe = |name, level| Recipe {
            name,
            column: index,
            level,
            moments: Moments::default(),
            range: None,
            rule: None,
        };
        let reference = chosen.get(&column.name);
        let Some(labels) = &column.labels else {
            if reference.is_some() {
                return Err(Cause::ReferenceOfNumbers.under(&column.name));
            }
            features.push((recipe(column.name.clone(), None), stored, column.place));
            encoding.columns.push(column.name);
            continue;
        };
        let mut levels = Levels::learn(&column, &labels.all)?;
        if let Some(reference) = reference {
            levels = levels.against(reference).map_err(|cause| cause.under(&column.name))?;
        }
        levels.decode(Some(labels), cells);
        let decoded = cells.to_vec();
        let name = |level: usize| match &levels {
            Levels::Named(names) if names.len() > 1 => format!("{}={}", column.name, names[level]),
            _ => column.name.clone(),
        };
        match &levels {
            Levels::YesNo => yes_no.push(column.name.clone()),
            Levels::Named(names) if names.len() > 1 => {
                references.push((column.name.clone(), names[0].clone()))
            }
            Levels::Named(_) => {}
        }
        // A column with one level still gets a feature, which is constant.
        for level in usize::from(levels.count() > 1)..levels.count() {
            let mut slot = stored;
            if level > 1 {
                slot = frame.values.len() / rows;
                grid::grow(&mut frame.values, (slot + 1) * rows, 0, limits)?;
            }
            let indicator = &mut frame.values[slot * rows..][..rows];
            indicator
                .iter_mut()
                .zip(&decoded)
                .for_each(|(value, &cell)| *value = categories::indicator(cell, level));
            if level > 0 && (1..RARE).contains(&indicator.iter().filter(|&&value| value == 1.0).count()) {
                rare.push(name(level));
            }
            features.push((recipe(name(level), Some(level)), slot, column.place));
        }
        if features.len() > limits.columns {
            return Err(Cause::TooLarge { what: "features", limit: limits.columns }.under(&column.name));
        }
        encoding.levels.push((index, levels));
        encoding.columns.push(column.name);
    }
    note_any(notes, Note::YesNo, yes_no);
    note_any(notes, Note::Categories, references);
    note_any(notes, Note::Rare, rare);

    features.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    if let Some([clash, _]) = features.array_windows().find(|[a, b]| a.0.name == b.0.name) {
        return Err(Cause::RepeatedName.under(&clash.0.name));
    }
    let slots: Vec<usize> = features.iter().map(|&(_, slot, _)| slot).chain(unused).collect();
    grid::permute(&mut frame.values, rows, |feature| slots[feature]);
    frame.values.truncate(features.len() * rows);
    let mut in_file_order: Vec<usize> = (0..features.len()).collect();
    in_file_order.sort_by_key(|&feature| features[feature].2);
    let mut places = vec![0; features.len()];
    in_file_order.into_iter().enumerate().for_each(|(place, feature)| places[feature] = place);
    encoding.yielded = features.len();
    encoding.recipes = features.into_iter().map(|(recipe, _, _)| recipe).collect();
    Ok((encoding, places))
}

/// Each varying feature that equals an earlier one, with the first of those. Sorting finds them, since
/// comparing two different columns seldom gets past their first cells.
pub fn find_duplicates(values: &[f64], rows: usize) -> Vec<(usize, usize)> {
    let bits = |value: &f64| if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
    let cells = |feature: usize| values[feature * rows..][..rows].iter().map(bits);
    let varies = |&feature: &usize| {
        let mut observed = cells(feature).filter(|&bits| bits != u64::MAX);
        observed.next().is_some_and(|first| observed.any(|other| other != first))
    };
    let mut order: Vec<usize> = (0..values.len() / rows).filter(varies).collect();
    order.sort_by(|&a, &b| cells(a).cmp(cells(b)));
    let groups = order.chunk_by(|&a, &b| cells(a).eq(cells(b)));
    let mut duplicates: Vec<_> =
        groups.flat_map(|same| same[1..].iter().map(|&copy| (copy, same[0]))).collect();
    duplicates.sort_unstable();
    duplicates
}

/// Gives each recipe its moments, zeroes the features that carry nothing, and marks the cells to be filled.
pub fn measure(
    values: &mut [f64],
    rows: usize,
    encoding: &mut Encoding,
    duplicates: &[(usize, usize)],
    notes: &mut Vec<Note>,
) -> Empties {
    let mut empties = Empties::default();
    let (mut empty, mut constant, mut mostly) = (Vec::new(), Vec::new(), Vec::new());
    let mut filled = vec![0; encoding.columns.len()];
    for (feature, (recipe, cells)) in encoding.recipes.iter_mut().zip(values.chunks_mut(rows)).enumerate() {
        let (moments, observed) = Moments::of(cells);
        if observed < FEWEST_VALUES.min(rows) {
            empty.push(recipe.name.clone());
        } else if moments.scale == 0.0 {
            constant.push(recipe.name.clone());
        } else if duplicates.binary_search_by_key(&feature, |&(copy, _)| copy).is_err() {
            recipe.moments = moments;
            if recipe.level.is_none() {
                recipe.set_range(outliers::extent(cells));
            }
            if 2 * observed < rows && filled[recipe.column] == 0 {
                mostly.push(encoding.columns[recipe.column].clone());
            }
            filled[recipe.column] = rows - observed;
            empties.push(cells, rows - observed);
            continue;
        }
        cells.fill(0.0);
        empties.push(cells, 0);
    }
    let name = |feature: usize| encoding.recipes[feature].name.clone();
    note_any(notes, Note::Empty, empty);
    note_any(notes, Note::Constant, constant);
    note_any(
        notes,
        Note::Duplicates,
        duplicates.iter().map(|&(copy, kept)| (name(copy), name(kept))).collect(),
    );
    note_any(notes, Note::MostlyEmpty, mostly);
    note_any(notes, Note::Filled, encoding.named_counts(filled));
    empties
}
