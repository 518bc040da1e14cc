//! What an interpreter asks for, and what it gets.

use super::frame::Frame;
use super::options::Value;
use super::table::Table;
use crate::output::saved::Saved;
use crate::types::error::Error;

/// A command, with all that it works on.
#[derive(Default)]
pub struct Request<'a> {
    /// `fit`, `check` or `predict`, those after `site`, `site key`, `example`, `save` or `load`.
    pub command: String,
    /// One for each party. A lone one needs no name.
    pub frames: Vec<Frame<'a>>,
    /// The options by their flags' names, with underscores.
    pub options: Vec<(String, Value)>,
    /// The fit to predict from, or to save.
    pub saved: Saved,
    /// The folder of `site key`, `save` or `load`, or the outcome of `example`.
    pub operand: std::ffi::OsString,
    /// The language that asks.
    pub language: Language,
    /// Whether a progress bar can be drawn on standard error.
    pub terminal: bool,
}

/// How languages differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct Language {
    /// The options that it calls otherwise, each with its name there.
    pub renamed: &'static [(&'static str, &'static str)],
    /// The number of a frame's first row.
    pub first_row: i64,
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// What the user must not miss, even if it failed.
    pub warnings: Vec<String>,
    /// What it made.
    pub result: Result<Reply, Failure>,
}

/// What a command made.
#[derive(Debug, Default)]
pub struct Reply {
    /// A fit's files, as the command line would have written them.
    pub saved: Saved,
    /// The tables among the results, by their files' stems. A new fit also has `steps`: the change in each feature
    /// whose effect a plot shows.
    pub tables: Vec<(String, Table)>,
    /// A fit's `summary.json`. A model that was loaded without it has at least its `family`.
    pub details: serde_json::Value,
    /// What the command line would have printed.
    pub text: String,
    /// What was filled, encoded or dropped.
    pub notes: Vec<String>,
}

/// Why a command made nothing.
#[derive(Debug)]
pub struct Failure {
    /// Its kind.
    pub fault: Fault,
    /// Its message, which names options as the language does.
    pub message: String,
}

/// The kinds of failure that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The data or the options were refused, for which the command line exits with status 2.
    Input,
    /// Anything else.
    Run,
}

impl Fault {
    pub(super) fn of(error: &Error) -> Self {
        if error.status() == 2 { Self::Input } else { Self::Run }
    }
}
