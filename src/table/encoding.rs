//! What a model remembers of a party's columns.

use super::categories::Levels;
use super::filling;
use super::recipe::Recipe;
use crate::frame::cell;
use crate::frame::missing::Declared;
use crate::types::reading::{DecimalMark, ReadOptions};
use alb_core::fill::{Filler, Moments, Rule};
use std::collections::HashMap;

/// What turns a new file into a model's features, bit for bit as in training. It holds names, means and
/// covariances, and no individual's values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoding {
    pub(crate) reading: Recorded,
    /// Every column that features came from, since any of them shows that the party holds an individual.
    pub(crate) columns: Vec<String>,
    /// The categories of those columns that have some and are used, in the order of the columns.
    pub(crate) levels: Vec<(usize, Levels)>,
    /// The features that are yielded, and after them those that only help to fill empty cells.
    pub(crate) recipes: Vec<Recipe>,
    pub(crate) yielded: usize,
}

/// How the file was read in training, so that a new one is read alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Recorded {
    /// The name of the ID column.
    pub id: Option<String>,
    /// The decimal mark, if it was stated.
    pub decimal: Option<DecimalMark>,
    pub code_page: Option<String>,
    pub sheet: Option<String>,
    pub transposed: bool,
    pub row_ids: bool,
    /// Loose IDs ignore what R does to names, as they did not in release 0.1.
    pub r_names: bool,
    pub declared: Declared,
    /// For one of several blocks of a file: the file's party, and the names of all its blocks.
    pub split: Option<(String, Vec<String>)>,
    /// The names of the response and of the event column, wherever those were.
    pub response: String,
    pub event: Option<String>,
}

impl Encoding {
    /// A party's options for a new file: those that were given, and otherwise those of training.
    pub(crate) fn options(&self, party: &str, given: &ReadOptions) -> ReadOptions {
        let (given, recorded) = (given.for_party(party), self.reading.clone());
        ReadOptions {
            decimal: given.decimal.or(recorded.decimal),
            encoding: given.encoding.or(recorded.code_page),
            sheet: given.sheet.or(recorded.sheet),
            transpose: if recorded.transposed { vec![party.into()] } else { given.transpose },
            row_ids: given.row_ids || recorded.row_ids,
            response: recorded.response,
            event: recorded.event,
            ..given
        }
    }

    /// Adds what training declared about missing values. Whatever was a level then is one now.
    pub(crate) fn declare(&self, declared: &mut Declared) {
        declared.missing.extend(&self.reading.declared.missing);
        declared.not_missing.extend(&self.reading.declared.not_missing);
        for (column, levels) in &self.levels {
            for level in levels.names().iter().filter(|level| cell::is_missing(level)) {
                declared.not_missing.add(self.columns.get(*column).map(String::as_str), level);
            }
        }
    }

    /// The names of the features that this encoding yields.
    pub fn features(&self) -> impl ExactSizeIterator<Item = &str> {
        self.recipes.iter().take(self.yielded).map(|recipe| recipe.name.as_str())
    }

    /// Cuts a table's encoding down to the features `needed`, and makes sure that each can be filled.
    ///
    /// `column(j)` is the table's feature `j`, in any units and any one row order, so the values that a fit
    /// leaves behind will do. A feature that had empty cells keeps the rule that filled them.
    pub fn for_model<'a>(&self, needed: &[usize], column: impl Fn(usize) -> &'a [f64] + Sync) -> Self {
        let mut recipes: Vec<Recipe> = needed.iter().map(|&feature| self.recipes[feature].clone()).collect();
        let lacks_rule = |recipe: &Recipe| recipe.rule.is_none() && recipe.moments.scale > 0.0;
        let targets: Vec<usize> =
            needed.iter().copied().filter(|&feature| lacks_rule(&self.recipes[feature])).collect();
        let rules = filling::learn(&self.recipes, &targets, |feature| {
            let values = column(feature);
            (values, Moments::of(values).0)
        });
        for (recipe, rule) in recipes.iter_mut().filter(|recipe| lacks_rule(recipe)).zip(rules) {
            recipe.rule = rule;
        }

        let mut places: HashMap<usize, usize> = needed.iter().copied().zip(0..).collect();
        let mut helpers = Vec::new();
        for neighbour in
            recipes.iter_mut().flat_map(|recipe| &mut recipe.rule).flat_map(|rule| &mut rule.neighbours)
        {
            let place = places.entry(*neighbour as usize).or_insert_with_key(|&feature| {
                helpers.push(Recipe { rule: None, ..self.recipes[feature].clone() });
                needed.len() + helpers.len() - 1
            });
            *neighbour = *place as u32;
        }
        recipes.extend(helpers);
        let mut used = vec![false; self.columns.len()];
        recipes.iter().for_each(|recipe| used[recipe.column] = true);
        let levels = self.levels.iter().filter(|(column, _)| used[*column]).cloned().collect();
        let (reading, columns) = (self.reading.clone(), self.columns.clone());
        Self { reading, columns, levels, recipes, yielded: needed.len() }
    }

    /// Whether the parts fit together, as they do unless a saved encoding was damaged.
    pub fn check(&self) -> bool {
        let varies = |&neighbour: &u32| {
            self.recipes.get(neighbour as usize).is_some_and(|other| other.moments.scale > 0.0)
        };
        let sound = |recipe: &Recipe| {
            let Moments { mean, scale } = recipe.moments;
            let level = match (recipe.level, self.levels_of(recipe.column)) {
                (Some(level), Some(levels)) => level < levels.count(),
                (level, levels) => level.is_none() && levels.is_none(),
            };
            let solvable = |rule: &Rule| {
                rule.neighbours.iter().all(varies) && Filler::new(rule, recipe.moments).is_some()
            };
            recipe.column < self.columns.len()
                && level
                && mean.is_finite()
                && (0.0..f64::INFINITY).contains(&scale)
                && recipe.rule.as_deref().is_none_or(solvable)
        };
        self.yielded <= self.recipes.len()
            && self.columns.is_sorted_by(|a, b| a < b)
            && self.levels.is_sorted_by(|a, b| a.0 < b.0)
            && self.recipes.iter().all(sound)
    }

    pub(crate) fn levels_of(&self, column: usize) -> Option<&Levels> {
        let place = self.levels.binary_search_by_key(&column, |(column, _)| *column).ok()?;
        Some(&self.levels[place].1)
    }

    /// The place of the column with this name.
    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        self.columns.binary_search_by(|column| column.as_str().cmp(name)).ok()
    }

    /// The names of the columns whose count is not zero, with their counts.
    pub(crate) fn named_counts(&self, counts: Vec<usize>) -> Vec<(String, usize)> {
        let counted = self.columns.iter().zip(counts).filter(|&(_, count)| count > 0);
        counted.map(|(name, count)| (name.clone(), count)).collect()
    }
}
