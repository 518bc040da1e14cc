//! Text cells, and the categories that they stand for.

use crate::frame::cell::is_among;
use crate::frame::data::Column;
use crate::frame::decimal::is_number;
use crate::frame::labels::{Label, Labels};
use crate::frame::role::Role;
use crate::frame::{cell, disguises};
use crate::types::input_error::{Cause, InputError};
use crate::types::reading::MOST_MARKED_LEVELS;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::mem::discriminant;

/// The reference categories that the user has chosen, by column.
pub type References = BTreeMap<String, String>;

/// Puts categories in order, whatever their letter case.
pub fn sort_key(name: &str) -> (String, String) {
    (name.to_lowercase(), name.into())
}

/// A column's categories.
#[derive(Clone, Debug, PartialEq)]
pub enum Levels {
    /// No is level 0 and yes is level 1, however they are spelt.
    YesNo,
    /// The levels' names. The first is the reference.
    Named(Vec<String>),
}

impl Levels {
    /// Finds the categories of a column of text, or refuses it if it holds something else.
    pub fn learn(column: &Column, labels: &[Label]) -> Result<Self, InputError> {
        let marked = column.role == Role::Categories;
        let refuse = |(line, cause): (u64, Cause)| cause.at(line).under(&column.name);
        if let Some(found) = error_value(labels.iter()) {
            return Err(refuse(found));
        } else if is_yes_no(labels) {
            return Ok(Self::YesNo);
        } else if !marked && let Some(found) = disguises::disguised(labels) {
            return Err(refuse(found));
        }

        let mut spellings = BTreeMap::<String, BTreeMap<String, (usize, u64)>>::new();
        for label in labels {
            let name = level_name(&label.text);
            let key = if marked && is_short(&name) { name.clone() } else { name.to_lowercase() };
            spellings.entry(key).or_default().entry(name).or_insert((0, label.line)).0 += label.count;
        }
        let mut levels = Vec::new();
        for spellings in spellings.into_values() {
            // AA, Aa and aa are three genotypes, and m and M are one sex.
            let mut short = spellings.iter().filter(|(name, _)| is_short(name));
            if let (Some(first), Some(second)) = (short.next(), short.next()) {
                let cause = Cause::CaseOfCategory(first.0.clone(), second.0.clone());
                return Err(refuse((first.1.1.max(second.1.1), cause)));
            }
            let count: usize = spellings.values().map(|(count, _)| count).sum();
            let commonest = spellings.into_iter().min_by_key(|&(_, (count, _))| Reverse(count));
            levels.extend(commonest.map(|(name, _)| (name, count)));
        }
        if levels.len() > MOST_MARKED_LEVELS || (!marked && disguises::is_free_text(&levels)) {
            let cause = Cause::FreeText { example: labels[0].text.clone(), distinct: levels.len() };
            return Err(refuse((labels[0].line, cause)));
        }
        // The commonest level is the reference, which keeps the indicators furthest from collinear.
        let reference = (0..levels.len()).min_by_key(|&level| Reverse(levels[level].1)).unwrap_or(0);
        levels[..=reference].rotate_right(1);
        Ok(Self::Named(levels.into_iter().map(|(name, _)| name).collect()))
    }

    /// The same categories with another reference, which may be spelt in any way that a cell could be.
    pub fn against(self, reference: &str) -> Result<Self, Cause> {
        let mut names = match &self {
            Self::YesNo => vec![NO[0].into(), YES[0].into()],
            Self::Named(names) => names.clone(),
        };
        let Some(level) = self.finder()(&cell::lossy_text(reference.as_bytes())) else {
            return Err(Cause::NoLevel(reference.into(), names));
        };
        if level == 0 {
            return Ok(self);
        }
        let reference = names.remove(level);
        names.sort_by_cached_key(|name| sort_key(name));
        names.insert(0, reference);
        Ok(Self::Named(names))
    }

    /// The levels' names, unless they are yes and no.
    pub fn names(&self) -> &[String] {
        match self {
            Self::YesNo => &[],
            Self::Named(names) => names,
        }
    }

    /// The number of levels.
    pub fn count(&self) -> usize {
        match self {
            Self::YesNo => 2,
            Self::Named(names) => names.len(),
        }
    }

    /// Finds the level that a text stands for.
    fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let names = self.names();
        let exact: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        let mut any_case = HashMap::new();
        for (level, name) in names.iter().enumerate() {
            any_case.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(level));
        }
        move |text| {
            let name = level_name(text);
            let among = |levels: [&[&str]; 2]| levels.iter().position(|words| is_among(&name, words));
            match self {
                Self::YesNo => among([NO, YES]),
                // Yes was chosen as the reference.
                Self::Named(names) if *names == [YES[0], NO[0]] => among([YES, NO]),
                Self::Named(_) => {
                    exact.get(&*name).copied().or_else(|| *any_case.get(&name.to_lowercase())?)
                }
            }
        }
    }

    /// Replaces each cell by the number of its level. Cells of no known level become empty, and are counted.
    pub fn decode(&self, labels: Option<&Labels>, cells: &mut [f64]) -> usize {
        let level = self.finder();
        let levels: Vec<_> =
            labels.iter().flat_map(|labels| &labels.all).map(|label| level(&label.text)).collect();
        let mut unseen = 0;
        for (row, cell) in cells.iter_mut().enumerate() {
            let level = match labels.and_then(|labels| labels.of(row)) {
                Some(label) => levels[label],
                None if cell.is_nan() => continue,
                None => level(&cell.to_string()),
            };
            unseen += usize::from(level.is_none());
            *cell = level.map_or(f64::NAN, |level| level as f64);
        }
        unseen
    }
}

/// A decoded cell's value in the indicator of `level`.
pub fn indicator(cell: f64, level: usize) -> f64 {
    if cell.is_nan() { cell } else { f64::from(cell == level as f64) }
}

/// The first label that is a spreadsheet's error value, with its line.
pub fn error_value<'a>(mut labels: impl Iterator<Item = &'a Label>) -> Option<(u64, Cause)> {
    labels.find_map(|label| Some((label.line, disguises::error_value(&label.text)?)))
}

/// The refusals of text in a column that must hold numbers: the first few texts, and one of each other cause.
pub fn not_numbers(column: &Column, labels: &[Label]) -> Vec<InputError> {
    const TEXTS_SHOWN: usize = 3;
    let mut causes: Vec<(u64, Cause)> = Vec::new();
    for Label { text, line, .. } in labels {
        let cause = disguises::error_value(text).unwrap_or_else(|| match text.clone() {
            text if disguises::is_infinite(&text) => Cause::Infinite(text),
            text if disguises::is_limit(&text) => Cause::Limit(text),
            text if column.role == Role::Response => Cause::TextResponse(text),
            text => Cause::StrayText(text),
        });
        let alike = causes.iter().filter(|(_, other)| discriminant(other) == discriminant(&cause)).count();
        if alike < if matches!(cause, Cause::StrayText(_)) { TEXTS_SHOWN } else { 1 } {
            causes.push((*line, cause));
        }
    }
    causes.into_iter().map(|(line, cause)| cause.at(line).under(&column.name)).collect()
}

const YES: &[&str] = &["yes", "true", "y", "t", "1"];
const NO: &[&str] = &["no", "false", "n", "f", "0"];

fn is_yes_no(labels: &[Label]) -> bool {
    // Letters count only in their own pairs: T and N are tumour and normal.
    let all_among = |words: &[&str]| labels.iter().all(|label| is_among(&label.text, words));
    all_among(&["yes", "no", "true", "false", "y", "n"])
        || all_among(&["yes", "no", "true", "false", "t", "f"])
}

/// One name for the ways in which programs write the same category.
pub fn level_name(text: &str) -> String {
    match text {
        _ if is_among(text, &YES[..2]) => "yes".into(),
        _ if is_among(text, &NO[..2]) => "no".into(),
        _ if is_number(text) => cell::without_zero_fraction(text).replace(',', "."),
        _ => text.into(),
    }
}

/// Whether a name is so short that its letter case may carry meaning.
fn is_short(name: &str) -> bool {
    name.chars().filter(|letter| letter.is_alphabetic()).count() <= 2
}
