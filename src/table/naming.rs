//! The features that a user means by a name: a feature, a text column, a party or a pattern.

use super::training::Table;
use crate::types::names::some_of;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// What a name means at one party. It says nothing of the party's other names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Meaning {
    Nothing,
    /// A feature, or a text column.
    Feature,
    /// The whole party, or what a pattern matches.
    Several,
    /// A feature, and also the party, which has more.
    Either,
}

impl Table {
    /// The features that `name` means here, in order. A feature's own name goes before any other reading of it.
    pub(crate) fn features_meant(&self, name: &str) -> Vec<usize> {
        self.feature_called(name).unwrap_or_else(|| self.several_called(name))
    }

    pub(crate) fn meaning(&self, name: &str) -> Meaning {
        match self.feature_called(name) {
            Some(own) if self.is_called(name) && own.len() < self.features.len() => Meaning::Either,
            Some(_) => Meaning::Feature,
            None if self.several_called(name).is_empty() => Meaning::Nothing,
            None => Meaning::Several,
        }
    }

    /// What a mistyped name may have been meant to be.
    pub(crate) fn names(&self) -> Vec<&str> {
        let columns = self.features.iter().filter_map(|feature| Some(feature.split_once('=')?.0));
        let party = self.features.first().map(|_| self.name.as_str());
        self.features.iter().map(String::as_str).chain(columns).chain(party).collect()
    }

    /// A file's name stands for all of its blocks, unless one of them has that name.
    fn is_called(&self, name: &str) -> bool {
        let split = self.encoding.reading.split.as_ref();
        name == self.name || split.is_some_and(|(file, blocks)| file == name && !blocks.contains(file))
    }

    /// The name without this party's in front, and then as it is.
    fn readings<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let bare = [&self.name, self.source()].map(|party| name.strip_prefix(party)?.strip_prefix(':'));
        bare.into_iter().flatten().chain([name])
    }

    fn feature_called(&self, name: &str) -> Option<Vec<usize>> {
        let from = |name: &str| self.features.partition_point(|feature| feature.as_str() < name);
        self.readings(name).find_map(|name| {
            let start = from(name);
            if self.features.get(start).is_some_and(|feature| feature == name) {
                return Some(vec![start]);
            }
            let prefix = format!("{name}=");
            let indicators = (from(&prefix)..self.features.len())
                .take_while(|&feature| self.features[feature].starts_with(&prefix));
            Some(indicators.collect::<Vec<_>>()).filter(|indicators| !indicators.is_empty())
        })
    }

    fn several_called(&self, name: &str) -> Vec<usize> {
        let all = 0..self.features.len();
        if name == "all" || self.is_called(name) {
            return all.collect();
        }
        let Some(pattern) = self.readings(name).next().filter(|name| is_pattern(name)) else {
            return Vec::new();
        };
        let pattern = WildMatch::new_case_insensitive(pattern);
        let matches = |name: &str| {
            pattern.matches(name) || name.split_once('=').is_some_and(|(column, _)| pattern.matches(column))
        };
        all.filter(|&feature| matches(&self.features[feature])).collect()
    }
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?'])
}

/// Why a name is refused.
pub(crate) enum Unclear {
    /// It means nothing anywhere, so a suggestion may follow.
    Unknown(String),
    Ambiguous(String),
}

/// Judges a name by what it means at each party. `holder` is what a message calls those, in the singular and plural.
pub(crate) fn judge(
    name: &str,
    found: &[(&str, Meaning)],
    [holder, holders]: [&str; 2],
) -> Result<(), Unclear> {
    let found: Vec<_> = found.iter().filter(|(_, meaning)| *meaning != Meaning::Nothing).collect();
    let as_feature = found.iter().filter(|(_, meaning)| *meaning != Meaning::Several);
    let forms: Vec<_> = as_feature.map(|(party, _)| format!("{party}:{name}")).collect();
    match (&found[..], &forms[..]) {
        ([], _) if is_pattern(name) => {
            Err(Unclear::Unknown(format!("no {holder} has a feature that matches '{name}'")))
        }
        ([], _) => Err(Unclear::Unknown(format!("no {holder} has a feature '{name}'"))),
        (_, []) | ([(_, Meaning::Feature)], _) => Ok(()),
        (_, [form]) => Err(Unclear::Ambiguous(format!(
            "'{name}' is a feature, and also stands for several: write '{form}' for the feature{}",
            if is_pattern(name) { String::new() } else { format!(", or '{name}:*' for the {holder}") }
        ))),
        _ => Err(Unclear::Ambiguous(format!(
            "several {holders} have a feature '{name}': choose from {}",
            some_of(&forms)
        ))),
    }
}
