//! Changes the reference category of a column that has been encoded.

use super::categories::{Levels, sort_key};
use super::training::Table;
use crate::frame::grid;
use crate::types::note::Note;

impl Table {
    /// The columns with three or more categories, whose reference the user has left open.
    pub(crate) fn columns_with_open_reference(&self) -> Vec<String> {
        let many = self.encoding.levels.iter().filter(|(_, levels)| levels.count() > 2);
        let names = many.map(|(column, _)| self.encoding.columns[*column].clone());
        names.filter(|name| !self.references.contains_key(name)).collect()
    }

    /// Makes `reference` the column's reference, and gives the former one an indicator in its place. It does nothing
    /// if there is no such category, or if an indicator was dropped. The fill rules are lost.
    pub(crate) fn set_reference(&mut self, name: &str, reference: &str) -> Option<()> {
        let (column, rows, encoding) = (self.encoding.column(name)?, self.ids.len(), &mut self.encoding);
        let (_, Levels::Named(names)) = encoding.levels.iter_mut().find(|(other, _)| *other == column)?
        else {
            return None;
        };
        let recipes = &mut encoding.recipes;
        let indicators: Vec<_> =
            (0..recipes.len()).filter(|&other| recipes[other].column == column).collect();
        let level = names.iter().position(|other| other == reference)?;
        let &feature = indicators.iter().find(|&&feature| recipes[feature].level == Some(level))?;
        let renamed = format!("{name}={}", names[0]);
        if indicators.iter().any(|&other| recipes[other].moments.scale == 0.0)
            || self.features.contains(&renamed)
        {
            return None;
        }
        for row in 0..rows {
            let others: f64 = indicators.iter().map(|other| self.values[other * rows + row]).sum();
            self.values[feature * rows + row] = 1.0 - others;
        }
        names.swap(0, level);
        recipes[feature].name = renamed;
        // The results list a column's indicators by name, whichever is the reference.
        let mut by_name = indicators.clone();
        by_name.sort_by_cached_key(|&feature| sort_key(&recipes[feature].name));
        let first = indicators.iter().map(|&feature| self.places[feature]).min()?;
        (first..).zip(by_name).for_each(|(place, feature)| self.places[feature] = place);
        recipes.iter_mut().for_each(|recipe| recipe.rule = None);
        for note in &mut self.notes {
            let Note::Categories(columns) = note else { continue };
            columns
                .iter_mut()
                .filter(|(other, _)| other == name)
                .for_each(|(_, noted)| *noted = reference.into());
        }
        self.sort_features();
        Some(())
    }

    fn sort_features(&mut self) {
        let recipes = &mut self.encoding.recipes;
        let mut order: Vec<_> = (0..recipes.len()).collect();
        order.sort_by_key(|&feature| &recipes[feature].name);
        *recipes = order.iter().map(|&feature| recipes[feature].clone()).collect();
        self.features = recipes.iter().map(|recipe| recipe.name.clone()).collect();
        self.places = order.iter().map(|&feature| self.places[feature]).collect();
        grid::permute(&mut self.values, self.ids.len(), |feature| order[feature]);
        self.empties.reorder(&order);
        let mut moved_to = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &feature)| moved_to[feature] = place);
        self.duplicates
            .iter_mut()
            .for_each(|(copy, kept)| (*copy, *kept) = (moved_to[*copy], moved_to[*kept]));
    }
}
