//! Turns named values into the flags that they stand for, and has the command line parse those.

use crate::cli::program::Cli;
use crate::site::options::{GROUP, is_list, parse_problem, quoted, value_name};
use crate::types::error::Error;
use crate::types::names::suggestion;
use clap::{Arg, ArgAction, Command, CommandFactory};

/// Flags about files, devices and launchers, which have no meaning for data frames.
const NOT_FOR_FRAMES: [&str; 8] =
    ["alone", "baud", "device", "encoding", "help", "out", "sheet", "transpose"];

/// An option's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// On or off.
    Switch(bool),
    /// A column's name, a number, or whatever would follow the flag.
    Text(String),
    /// Several names or numbers, each taken as it is. A list within it is one use of the option.
    List(Vec<Value>),
    /// A value for each party, column or block. An empty name stands for all.
    Named(Vec<(String, Value)>),
}

impl Value {
    /// The items in each use of the flag.
    fn uses(&self, arg: &Arg) -> Vec<Vec<String>> {
        match self {
            Self::Switch(on) => vec![vec![on.to_string()]],
            Self::Text(text) => vec![vec![text.clone()]],
            // One long use is parsed far sooner than many short ones.
            Self::List(items) if is_list(arg) && !value_name(arg).contains('=') => {
                vec![items.iter().flat_map(|item| item.uses(arg).concat()).collect()]
            }
            Self::List(items) => items.iter().map(|item| item.uses(arg).concat()).collect(),
            Self::Named(entries) => {
                let sign = if value_name(arg).contains('=') { '=' } else { ':' };
                let qualified = |(name, value): &(String, Self)| {
                    let prefix = if name.is_empty() { String::new() } else { format!("{name}{sign}") };
                    value.uses(arg).concat().into_iter().map(|text| format!("{prefix}{text}")).collect()
                };
                entries.iter().map(qualified).collect()
            }
        }
    }

    fn words(&self, arg: &Arg, is_column: impl Fn(&str) -> bool) -> Result<Vec<String>, &'static str> {
        let flag = arg.get_long().unwrap_or_default();
        match (self, arg.get_action()) {
            (Self::Switch(on), ArgAction::SetTrue) => return Ok(vec![format!("--{flag}"); usize::from(*on)]),
            (_, ArgAction::SetTrue) => return Err("is either true or false"),
            (Self::Switch(on), _) if value_name(arg).starts_with("all|") => {
                return Ok(vec![format!("--{flag}=all"); usize::from(*on)]);
            }
            (Self::Text(text), _) if !is_column(text) => return Ok(vec![format!("--{flag}={text}")]),
            _ => {}
        }
        let uses = self.uses(arg);
        if uses.iter().flatten().count() > 1 && !matches!(arg.get_action(), ArgAction::Append) {
            return Err("takes one value");
        }
        let values = if is_list(arg) || value_name(arg) == GROUP {
            let row = |items: Vec<String>| items.into_iter().map(quoted).collect::<Vec<_>>().join(",");
            uses.into_iter().filter(|items| !items.is_empty()).map(row).collect()
        } else {
            uses.concat()
        };
        Ok(values.iter().map(|value| format!("--{flag}={value}")).collect())
    }
}

fn definition(command: &str) -> Option<Command> {
    let mut all = Cli::command();
    all.build();
    command.split(' ').try_fold(&all, |parent, name| parent.find_subcommand(name)).cloned()
}

/// An option's name in a language.
pub(super) fn spelt<'a>(option: &'a str, renamed: &[(&str, &'a str)]) -> &'a str {
    renamed.iter().find(|name| name.0 == option).map_or(option, |name| name.1)
}

/// A command's options, each with its name.
fn offered<'a>(definition: &'a Command, renamed: &[(&str, &str)]) -> Vec<(String, &'a Arg)> {
    let named = definition.get_arguments().filter_map(|arg| Some((arg.get_long()?, arg)));
    let named = named.filter(|(flag, _)| !NOT_FOR_FRAMES.contains(flag));
    named.map(|(flag, arg)| (spelt(&flag.replace('-', "_"), renamed).into(), arg)).collect()
}

/// The names of the options that a command takes.
pub fn option_names(command: &str, renamed: &[(&str, &str)]) -> Vec<String> {
    definition(command)
        .iter()
        .flat_map(|definition| offered(definition, renamed))
        .map(|(name, _)| name)
        .collect()
}

/// The command line with these options and `operands`.
pub(super) fn parse(
    command: &str,
    options: &[(String, Value)],
    renamed: &[(&str, &str)],
    operands: Vec<String>,
    is_column: impl Fn(&str) -> bool,
) -> Result<Cli, Error> {
    let definition = definition(command).ok_or(Error::Usage(format!("there is no command '{command}'")))?;
    let known = offered(&definition, renamed);
    let mut words: Vec<String> = ["alb"].into_iter().chain(command.split(' ')).map(Into::into).collect();
    for (given, value) in options {
        let name = spelt(given, renamed);
        let Some((_, arg)) = known.iter().find(|(known, _)| *known == name) else {
            return Err(Error::Usage(if NOT_FOR_FRAMES.contains(&given.as_str()) {
                format!("'{given}' is an option of the command line, and does not apply to data frames")
            } else {
                format!(
                    "there is no option '{name}'{}",
                    suggestion(name, known.iter().map(|(name, _)| &**name))
                )
            }));
        };
        let uses = value.words(arg, &is_column);
        words.extend(uses.map_err(|problem| Error::Usage(format!("`{name}` {problem}")))?);
    }
    // Nothing is written there.
    words.extend(["--out=-".into(), "--".into()].into_iter().chain(operands));
    Cli::parse_words("alb", words).map_err(|error| {
        let respell = |message: String, (name, arg): &(String, &Arg)| {
            let (flag, name) = (arg.to_string(), format!("`{name}`"));
            let message = message.replace(&format!("'{flag}'"), &name);
            if arg.get_action().takes_values() { message.replace(&flag, &name) } else { message }
        };
        Error::Usage(known.iter().fold(parse_problem(&error), respell))
    })
}
