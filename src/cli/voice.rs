//! Where a command's words go: to the terminal, or to an interpreter.

use super::screen;
use crate::types::error::Error;
use crate::types::wording::respell;
use std::io::{IsTerminal, stderr};
use std::{fmt, sync::Arc};

/// Something that a command says.
pub(crate) enum Message {
    /// Its results.
    Results(String),
    /// What was filled, encoded or dropped, and a file that has all of that too.
    Notes(Vec<String>, Option<&'static str>),
    /// What the user must not miss.
    Warning(String),
    /// A line on how the work is going.
    Remark(String),
}

/// Takes a command's messages, on any of its threads.
pub(crate) trait Audience: Send + Sync {
    fn hear(&self, message: Message) -> Result<(), Error>;

    /// An option as its users write it.
    fn spell(&self, option: &str) -> String;

    /// Whether a progress bar can be drawn on standard error.
    fn has_terminal(&self) -> bool;
}

/// Speaks to an audience.
#[derive(Clone)]
pub(crate) struct Voice {
    pub audience: Arc<dyn Audience>,
    /// Whether to keep progress to itself.
    pub quiet: bool,
}

impl Voice {
    pub fn terminal(quiet: bool) -> Self {
        Self { audience: Arc::new(Terminal { quiet }), quiet }
    }

    pub fn respell(&self, message: &str) -> String {
        respell(message, |option| self.audience.spell(option))
    }

    pub fn show(&self, results: &str) -> Result<(), Error> {
        self.audience.hear(Message::Results(results.into()))
    }

    /// Gives each party's notes. The file `rest` has them too.
    pub fn notes<'a>(
        &self,
        parties: impl Iterator<Item = (&'a String, &'a Vec<String>)>,
        rest: Option<&'static str>,
    ) {
        let notes = parties.flat_map(|(party, notes)| notes.iter().map(|note| self.about(party, note)));
        _ = self.audience.hear(Message::Notes(notes.collect(), rest));
    }

    pub fn warn(&self, warning: String) {
        _ = self.audience.hear(Message::Warning(warning));
    }

    pub fn warn_of(&self, party: &str, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(self.about(party, warning)));
    }

    pub fn remark(&self, line: String) {
        if !self.quiet {
            _ = self.audience.hear(Message::Remark(line));
        }
    }

    fn about(&self, party: &str, message: &str) -> String {
        format!("party '{party}': {}", self.respell(message))
    }
}

impl Default for Voice {
    fn default() -> Self {
        Self::terminal(false)
    }
}

impl fmt::Debug for Voice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Voice").field("quiet", &self.quiet).finish_non_exhaustive()
    }
}

struct Terminal {
    quiet: bool,
}

impl Audience for Terminal {
    fn hear(&self, message: Message) -> Result<(), Error> {
        match message {
            Message::Warning(warning) => screen::say(&format!("warning: {warning}")),
            _ if self.quiet => {}
            Message::Results(text) => screen::print(screen::harmless(&text).as_bytes())?,
            Message::Notes(notes, rest) => screen::notes(&notes, rest),
            Message::Remark(line) => screen::say(&line),
        }
        Ok(())
    }

    fn spell(&self, option: &str) -> String {
        screen::flag(option)
    }

    fn has_terminal(&self) -> bool {
        stderr().is_terminal()
    }
}
