//! Looks up the names that the user typed at all parties, none of which sees another's columns.

use crate::{
    Error,
    input::{ReadOptions, Table},
    names::{nearest, some_of, suggestion},
    runner::Runner,
};

/// Refuses a response, or a column to exclude or to take as categories, that no file has.
pub(crate) fn columns(runner: &impl Runner, tables: &[Table], options: &ReadOptions) -> Result<(), Error> {
    let own = tables.iter().map(|table| (table.response.is_some(), table.matched.clone()));
    let found = runner.gather_everywhere(own.collect())?;
    let unmatched = |name: &&String| !found.iter().any(|(_, matched)| matched.contains(name));
    let (flag, name) = if !found.iter().any(|(has_response, _)| *has_response) {
        ("--response", &options.response)
    } else if let Some(name) = options.exclude.iter().find(unmatched) {
        ("--exclude", name)
    } else if let Some(name) = options.categorical.iter().find(unmatched) {
        ("--categorical", name)
    } else {
        return Ok(());
    };
    let hint = hint(runner, tables, name, |table| &table.header)?;
    Err(Error::Usage(format!("{flag}: no file has a column '{name}'{hint}")))
}

/// The indices of the named features in each table. A name must mean a feature at exactly one party.
/// That of a text column stands for all of its indicators.
pub(super) fn targets(
    runner: &impl Runner,
    tables: &[Table],
    names: &[String],
) -> Result<Vec<Vec<usize>>, Error> {
    let (mut targets, mut holders) = (vec![Vec::new(); tables.len()], Vec::new());
    for (table, targets) in tables.iter().zip(&mut targets) {
        for (index, name) in names.iter().enumerate() {
            let mut forms = unqualified(table, name).into_iter().chain([name.as_str()]);
            if let Some(features) = forms.find_map(|form| features_called(table, form)) {
                targets.extend(features);
                holders.push((index, table.name.clone()));
            }
        }
        targets.sort_unstable();
        targets.dedup();
    }
    let mut holders = runner.gather_everywhere(holders)?;
    holders.sort();
    holders.dedup();
    if let Some(same) = holders.chunk_by(|a, b| a.0 == b.0).find(|same| same.len() > 1) {
        let name = &names[same[0].0];
        let forms: Vec<_> = same.iter().map(|(_, party)| format!("{party}:{name}")).collect();
        let forms = some_of(&forms);
        return Err(Error::Usage(format!(
            "--infer: several parties have a feature '{name}': choose from {forms}"
        )));
    }
    match (0..names.len()).find(|&index| holders.get(index).is_none_or(|holder| holder.0 != index)) {
        None => Ok(targets),
        Some(index) => {
            let (name, hint) = (&names[index], hint(runner, tables, &names[index], |table| &table.features)?);
            Err(Error::Usage(format!("--infer: no party has a feature '{name}'{hint}")))
        }
    }
}

fn features_called(table: &Table, name: &str) -> Option<std::ops::Range<usize>> {
    let from = |name: &str| table.features.partition_point(|feature| feature.as_str() < name);
    let start = from(name);
    if table.features.get(start).is_some_and(|feature| feature == name) {
        return Some(start..start + 1);
    }
    let prefix = format!("{name}=");
    let start = from(&prefix);
    let count = table.features[start..].iter().take_while(|feature| feature.starts_with(&prefix)).count();
    (count > 0).then_some(start..start + count)
}

/// What follows `PARTY:` in a name, if that is this table's party.
fn unqualified<'a>(table: &Table, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(&table.name)?.strip_prefix(':')
}

/// Suggests the nearest of all parties' `known` names.
fn hint(
    runner: &impl Runner,
    tables: &[Table],
    name: &str,
    known: fn(&Table) -> &Vec<String>,
) -> Result<String, Error> {
    let similar = |table: &Table| {
        let bare = name.rsplit_once(':').map(|(_, bare)| bare);
        let similar = nearest(bare.unwrap_or(name), known(table).iter().map(String::as_str))?;
        Some(if bare.is_some() { format!("{}:{similar}", table.name) } else { similar.into() })
    };
    let similar = runner.gather_everywhere(tables.iter().filter_map(similar).collect())?;
    Ok(suggestion(name, similar.iter().map(String::as_str)))
}
