//! A site's options, which are those of `alb fit`: some from the study file, and some from the site's owner.
//!
//! Who may set a flag follows from its definition, so a new one needs no code here.

use crate::flags::args::JobArgs;
use crate::table::training::Requested;
use crate::types::error::Error;
use crate::types::names::suggestion;
use clap::{Arg, Args, Command, FromArgMatches, ValueHint};
use toml::Value;

/// Options under this heading are about one file, so the study file and a site's owner may both give them.
const READING: &str = "Reading";
/// Options under this one are the owner's alone.
const NOISE: &str = "Noise";
/// Options under this one are not for sites.
const DEVICES: &str = "Devices";
/// What an option calls its value, if each use is a list of its own.
pub(crate) const GROUP: &str = "GROUP";
/// IDs match only if all sites treat them alike.
const AGREED_READING: [&str; 2] = ["loose-ids", "row-ids"];
/// What nobody may choose, with the reason.
const FORBIDDEN: [(&str, &str); 2] =
    [("exact-within", "a peer could then read off rows"), ("block", "each of them is one block")];

/// One use of an option, by its flag's name. A switch has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    pub option: String,
    pub value: Option<String>,
}

/// A column or a feature that an option names.
pub(crate) struct Named {
    pub option: String,
    pub name: String,
    pub is_feature: bool,
}

fn definitions() -> Command {
    JobArgs::augment_args(Command::new("study")).no_binary_name(true).args_override_self(true)
}

fn definition<'a>(all: &'a Command, option: &str) -> Option<&'a Arg> {
    all.get_arguments().find(|arg| arg.get_long() == Some(option))
}

fn is_for_study(arg: &Arg) -> bool {
    let is_path =
        matches!(arg.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath);
    !is_path && !matches!(arg.get_help_heading(), Some(NOISE | DEVICES))
}

fn forbidden(option: &str) -> Option<&'static str> {
    FORBIDDEN.iter().find(|(flag, _)| *flag == option).map(|(_, reason)| *reason)
}

pub(crate) fn is_list(arg: &Arg) -> bool {
    value_name(arg).ends_with(",...")
}

pub(crate) fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

/// The options that a site's owner may give, besides the level of noise.
pub(crate) fn for_owner() -> Vec<Arg> {
    let is_for_owner = |arg: &&Arg| {
        matches!(arg.get_help_heading(), Some(READING | NOISE))
            && arg.get_long().is_some_and(|flag| {
                flag != "noise" && !AGREED_READING.contains(&flag) && forbidden(flag).is_none()
            })
    };
    definitions().get_arguments().filter(is_for_owner).cloned().collect()
}

impl Choice {
    /// One of the owner's, whose name may have underscores.
    pub fn of_owner(option: &str, value: Option<&str>) -> Result<Self, Error> {
        let flag = option.replace('_', "-");
        if !for_owner().iter().any(|arg| arg.get_long() == Some(&flag)) {
            return Err(Error::Usage(format!("'{option}' is not an option that one site can choose")));
        }
        Ok(Self { option: flag, value: value.map(Into::into) })
    }

    /// Those of a study file's `[fit]`.
    pub fn of_study(table: &toml::Table) -> Result<Vec<Self>, String> {
        let (all, mut choices) = (definitions(), Vec::new());
        for (key, value) in table {
            let option = key.replace('_', "-");
            if let Some(reason) = forbidden(&option) {
                return Err(format!("'{key}' is not for sites, since {reason}"));
            }
            let arg = match definition(&all, &option) {
                Some(arg) if is_for_study(arg) => arg,
                Some(_) => {
                    return Err(format!(
                        "'{key}' is not for a study file: only a site's owner can choose it"
                    ));
                }
                None => {
                    let known = all.get_arguments().filter(|arg| is_for_study(arg)).filter_map(Arg::get_long);
                    return Err(format!(
                        "there is no option '{key}' for a study file{}",
                        suggestion(key, known)
                    ));
                }
            };
            let values = match value {
                Value::Boolean(on) if !arg.get_action().takes_values() => vec![None; usize::from(*on)],
                Value::Array(items) if matches!(arg.get_action(), clap::ArgAction::Append) => {
                    let value = |item: &Value| match item {
                        Value::Array(names) if value_name(arg) == GROUP => {
                            let names = names.iter().map(|name| text(key, name).map(quoted));
                            Ok(names.collect::<Result<Vec<_>, _>>()?.join(","))
                        }
                        name if is_list(arg) => text(key, name).map(quoted),
                        other => text(key, other),
                    };
                    items.iter().map(|item| value(item).map(Some)).collect::<Result<_, String>>()?
                }
                single => vec![Some(text(key, single)?)],
            };
            choices.extend(values.into_iter().map(|value| Self { option: option.clone(), value }));
        }
        Ok(choices)
    }
}

fn text(key: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        other => Err(format!("'{key}' takes a text or a number, and not this {}", other.type_str())),
    }
}

/// A name as an item of a list, which is read as a CSV row.
pub(crate) fn quoted(name: String) -> String {
    if name.contains([',', '"']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name }
}

/// Parses choices as the command line would. The definitions ask for a response, which a study that only
/// predicts need not have.
fn matches<'a>(choices: impl Iterator<Item = &'a Choice>) -> Result<JobArgs, clap::Error> {
    let word = |Choice { option, value }: &Choice| match value {
        Some(value) => format!("--{option}={value}"),
        None => format!("--{option}"),
    };
    let words = ["file".into(), "--response=".into()].into_iter().chain(choices.map(word));
    JobArgs::from_arg_matches(&definitions().try_get_matches_from(words)?)
}

/// What is wrong, without the parser's advice on usage.
pub(crate) fn parse_problem(error: &clap::Error) -> String {
    let message = error.to_string();
    let first = message.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
    first.map(str::trim).collect::<Vec<_>>().join(" ")
}

/// The options of a fit in which each of `sites` is a party.
pub(crate) fn parse<'a>(
    sites: &[String],
    choices: impl Iterator<Item = &'a Choice>,
) -> Result<JobArgs, String> {
    let mut parsed = matches(choices).map_err(|error| parse_problem(&error))?;
    parsed.files = sites.iter().map(|site| format!("{site}.csv").into()).collect();
    parsed.reading.check(sites).map_err(|error| error.to_string())?;
    Ok(parsed)
}

/// The columns and features that choices name, which somebody must have.
pub(crate) fn named(choices: &[Choice]) -> Vec<Named> {
    let Ok(parsed) = matches(choices.iter()) else { return Vec::new() };
    let named = |option: &str, name: &str, is_feature| Named {
        option: option.replace('`', "").replace('-', "_"),
        name: name.into(),
        is_feature,
    };
    let columns = Requested::new(&parsed.read_options()).columns;
    let mut found: Vec<_> = columns.iter().map(|(option, name)| named(option, name, false)).collect();
    let all = definitions();
    for Choice { option, value } in choices {
        let Some((arg, value)) = definition(&all, option).zip(value.as_ref()) else { continue };
        if arg.get_help_heading() != Some(READING) && value_name(arg) == "COLUMN" {
            found.push(named(option, value, false));
        }
    }
    let settings = parsed.settings(None).unwrap_or_default();
    found.extend(settings.feature_names().map(|(option, name)| named(option, name, true)));
    found
}

/// What stands between the values of an option that is given several times, so that no two choices read alike.
pub(super) fn separator(option: &str) -> &'static str {
    if definition(&definitions(), option).is_some_and(is_list) { "," } else { "; " }
}
