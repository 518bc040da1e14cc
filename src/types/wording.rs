//! Lets each interface spell an option its own way, in messages that are written once.
//!
//! A message names an option as the library does, between backticks.

use std::collections::BTreeMap;

/// The options that a message may name.
const OPTIONS: &str = "alpha1 alpha2 baud categorical confidence decimal device estimator exact_within exclude \
    folds further_release id infer lambda loose_ids noise noise_keys out penalties penalty_ratio response seed threads tol \
    block encoding missing not_missing numeric row_ids sheet transpose \
    at interval event event_rate event_value exact_events family odds_ratio \
    adjust reference test \
    identity listen proxy records wait \
    binary correlation empty_cells error_sd missing_blocks parties response_scale tails unlabelled widths";

/// Something that must be the same at several processes: its name in a message, and its value as text.
pub type AgreedTerm = (&'static str, String);

/// An interface's names for the options, kept for text that is written later. By default they are the library's.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Spelling(BTreeMap<&'static str, String>);

impl Spelling {
    pub fn new(spell: impl Fn(&str) -> String) -> Self {
        Self(OPTIONS.split(' ').map(|option| (option, spell(option))).collect())
    }

    pub fn of(&self, option: &'static str) -> &str {
        self.0.get(option).map_or(option, String::as_str)
    }
}

/// An error, note or warning with each option that it names as `spell` has it.
///
/// ```
/// let message = alb::respell("accept that with `loose_ids`", |option| format!("{option}=True"));
/// assert_eq!(message, "accept that with loose_ids=True");
/// ```
pub fn respell(message: &str, spell: impl Fn(&str) -> String) -> String {
    OPTIONS.split(' ').fold(message.into(), |message, option| {
        let mark = format!("`{option}`");
        if message.contains(&mark) { message.replace(&mark, &spell(option)) } else { message }
    })
}
