//! Looks up the names that the user typed at all parties, none of which sees another's columns.

use crate::table::naming::{Meaning, Unclear, judge};
use crate::table::training::Table;
use crate::transport::runner::Runner;
use crate::types::error::Error;
use crate::types::names::{nearest, suggestion};
use crate::types::settings::{Infer, Settings};

/// Refuses a response, or a column in any other reading option, that no file has.
pub(crate) fn check_columns(runner: &impl Runner, tables: &[Table]) -> Result<(), Error> {
    let own =
        tables.iter().map(|table| (table.response.is_some(), table.matched.clone(), table.reading.clone()));
    let found = runner.gather_everywhere(own.collect())?;
    let readings = || found.iter().flat_map(|(_, _, reading)| reading);
    let unmatched =
        |(_, name): &&(String, String)| !found.iter().any(|(_, matched, _)| matched.contains(name));
    let (option, name) = if !found.iter().any(|(has_response, ..)| *has_response) {
        let reading = readings().next().ok_or_else(|| Error::Usage("no party has a response".into()))?;
        ("`response`", &reading.response)
    } else if let Some((option, name)) = readings().flat_map(|reading| &reading.columns).find(unmatched) {
        (option.as_str(), name)
    } else {
        return Ok(());
    };
    let hint = hint(runner, tables, name, |table| table.header.iter().map(String::as_str).collect())?;
    Err(Error::Usage(format!("{option}: no file has a column '{name}'{hint}")))
}

/// Refuses names of features that mean nothing, or several things. Returns settings that each party can read alone.
pub(crate) fn check_features(
    runner: &impl Runner,
    tables: &[Table],
    mut settings: Settings,
) -> Result<Settings, Error> {
    let names: Vec<_> = settings.feature_names().collect();
    if names.is_empty() {
        return Ok(settings);
    }
    let meanings = |table: &Table| names.iter().map(|(_, name)| table.meaning(name)).collect::<Vec<_>>();
    let mut all = runner
        .gather_everywhere(tables.iter().map(|table| (table.name.clone(), meanings(table))).collect())?;
    all.sort();
    all.dedup();
    let mut qualified = Vec::new();
    for (index, &(option, name)) in names.iter().enumerate() {
        let found: Vec<_> = all.iter().map(|(party, meanings)| (party.as_str(), meanings[index])).collect();
        let holders: Vec<_> = found
            .iter()
            .filter(|(_, meaning)| matches!(meaning, Meaning::Feature | Meaning::Either))
            .collect();
        match (judge(name, &found, ["party", "parties"]), &holders[..]) {
            (Ok(()), _) => {}
            // Release 0.1 took such a name for the feature's.
            (Err(_), [(party, _)]) if option == "infer" => qualified.push((index, format!("{party}:{name}"))),
            (Err(Unclear::Ambiguous(problem)), _) => {
                return Err(Error::Usage(format!("`{option}`: {problem}")));
            }
            (Err(Unclear::Unknown(problem)), _) => {
                let hint = hint(runner, tables, name, Table::names)?;
                return Err(Error::Usage(format!("`{option}`: {problem}{hint}")));
            }
        }
    }
    if let Infer::Features(names) = &mut settings.infer {
        qualified.into_iter().for_each(|(index, name)| names[index] = name);
    }
    Ok(settings)
}

/// Suggests the nearest of all parties' `known` names.
fn hint(
    runner: &impl Runner,
    tables: &[Table],
    name: &str,
    known: fn(&Table) -> Vec<&str>,
) -> Result<String, Error> {
    let similar = |table: &Table| {
        let bare = name.rsplit_once(':').map(|(_, bare)| bare);
        let similar = nearest(bare.unwrap_or(name), known(table))?;
        Some(if bare.is_some() { format!("{}:{similar}", table.name) } else { similar.into() })
    };
    let similar = runner.gather_everywhere(tables.iter().filter_map(similar).collect())?;
    Ok(suggestion(name, similar.iter().map(String::as_str)))
}
