//! Deals the columns of one table to blocks, and names those.

use crate::frame::cell::same_name;
use crate::frame::data::Frame;
use crate::types::input_error::{Cause, InputError};
use std::collections::HashMap;
use wildmatch::WildMatch;

/// A block's name, and its columns' places in the frame.
pub type Block = (String, Vec<usize>);

/// The blocks that `patterns` make, and the patterns that matched a column.
pub fn by_hand(
    frame: &Frame,
    party: &str,
    patterns: &[(String, String)],
) -> Result<(Vec<Block>, Vec<String>), InputError> {
    let (mut blocks, mut matched, mut refusals) = (Vec::<Block>::new(), Vec::new(), Vec::new());
    let mut owners = vec![None::<&String>; frame.columns.len()];
    // A program may list thousands of columns by name.
    let mut places = HashMap::<String, Vec<usize>>::new();
    for (place, column) in frame.columns.iter().enumerate().filter(|_| !patterns.is_empty()) {
        places.entry(column.name.to_lowercase()).or_default().push(place);
    }
    for (name, pattern) in patterns {
        let own = pattern.strip_prefix(party).and_then(|rest| rest.strip_prefix(':')).unwrap_or(pattern);
        let found = if own.contains(['*', '?']) {
            let wanted = WildMatch::new_case_insensitive(own);
            (0..owners.len()).filter(|&place| wanted.matches(&frame.columns[place].name)).collect()
        } else {
            places.get(&own.to_lowercase()).cloned().unwrap_or_default()
        };
        for place in found {
            let column = &frame.columns[place];
            match owners[place].replace(name) {
                Some(other) if other != name => {
                    refusals.push(Cause::TwoBlocks(other.clone(), name.clone()).under(&column.name));
                }
                _ => matched.push(pattern.clone()),
            }
        }
    }
    for (place, name) in owners.into_iter().enumerate().filter_map(|(place, name)| Some((place, name?))) {
        match blocks.iter_mut().find(|block| block.0 == *name) {
            Some(block) => block.1.push(place),
            None => blocks.push((name.clone(), vec![place])),
        }
    }
    matched.dedup();
    InputError::join(refusals).map(|()| (blocks, matched))
}

/// Names each group after what its columns' names begin with, or else after its first column.
pub fn named(frame: &Frame, groups: Vec<Vec<usize>>, taken: &[String]) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for group in groups {
        let first = frame.columns[group[0]].name.as_str();
        let is_shared =
            |start: &&str| group.iter().all(|&place| frame.columns[place].name.starts_with(start));
        // The beginning must be a whole word, as in mri_volume or mri12.
        let word = first.split(|letter: char| !letter.is_alphabetic()).next().filter(|word| !word.is_empty());
        let numbered = (2..).map(|number| format!("{first}_{number}"));
        let mut names = word.filter(is_shared).into_iter().chain([first]).map(String::from).chain(numbered);
        let is_free = |name: &String| {
            !taken.iter().chain(blocks.iter().map(|block| &block.0)).any(|other| same_name(other, name))
        };
        let name = names.find(is_free).expect("the numbers do not end");
        blocks.push((name, group));
    }
    blocks
}

/// Adds the columns that are in no block to one called after the `party`.
pub fn add_rest(blocks: &mut Vec<Block>, columns: usize, party: &str) {
    let mut free = vec![true; columns];
    blocks.iter().flat_map(|block| &block.1).for_each(|&place| free[place] = false);
    let mut rest: Vec<usize> = (0..columns).filter(|&place| free[place]).collect();
    let needless = rest.is_empty() && !blocks.is_empty();
    match blocks.iter_mut().find(|block| block.0 == party) {
        Some(block) => block.1.append(&mut rest),
        None if needless => {}
        None => blocks.push((party.into(), rest)),
    }
    blocks.sort();
}
