//! Results as R's lists.
//!
//! Nothing protects a [`Sexp`] from the garbage collector, so each is put in its list as soon as it is made.

use alb::bridge::{Cells, Fault, Outcome, Reply};
use savvy::{NotAvailableValue, NullSexp, OwnedListSexp, OwnedStringSexp, Result, Sexp};
use serde_json::Value as Json;

pub fn outcome(Outcome { warnings, result }: Outcome) -> Result<Sexp> {
    let warnings: Field = ("warnings", &|| texts(&warnings));
    match &result {
        Err(failure) => record(&[
            warnings,
            ("failure", &|| failure.message.as_str().try_into()),
            ("is_input", &|| (failure.fault == Fault::Input).try_into()),
        ]),
        Ok(Reply { saved, tables, details, text, notes }) => {
            let files = || named(&saved.files, |file| file.as_slice().try_into());
            let keys: Vec<_> = saved.keys.iter().map(|keys| keys.display().to_string()).collect();
            record(&[
                warnings,
                ("saved", &|| record(&[("files", &files), ("keys", &|| texts(&keys))])),
                ("tables", &|| named(tables, |table| named(table, column))),
                ("details", &|| json(details)),
                ("text", &|| text.as_str().try_into()),
                ("notes", &|| texts(notes)),
            ])
        }
    }
}

type Field<'a> = (&'a str, &'a dyn Fn() -> Result<Sexp>);

fn record(fields: &[Field]) -> Result<Sexp> {
    named(fields, |make| make())
}

fn named<T>(entries: &[(impl AsRef<str>, T)], convert: impl Fn(&T) -> Result<Sexp>) -> Result<Sexp> {
    let mut list = OwnedListSexp::new(entries.len(), true)?;
    for (place, (name, entry)) in entries.iter().enumerate() {
        list.set_name_and_value(place, name.as_ref(), convert(entry)?)?;
    }
    list.into()
}

fn texts(texts: &[impl AsRef<str>]) -> Result<Sexp> {
    OwnedStringSexp::try_from_slice(texts)?.into()
}

fn column(cells: &Cells) -> Result<Sexp> {
    match cells {
        Cells::Numbers(numbers) => numbers
            .iter()
            .map(|&number| if number.is_nan() { f64::na() } else { number })
            .collect::<Vec<_>>()
            .try_into(),
        Cells::Text(cells) => {
            texts(&cells.iter().map(|cell| cell.as_deref().unwrap_or(<&str>::na())).collect::<Vec<_>>())
        }
    }
}

fn json(value: &Json) -> Result<Sexp> {
    match value {
        Json::Null => Ok(NullSexp.into()),
        Json::Bool(value) => (*value).try_into(),
        Json::Number(number) => number.as_f64().unwrap_or(f64::NAN).try_into(),
        Json::String(text) => text.as_str().try_into(),
        Json::Object(entries) => named(&entries.iter().collect::<Vec<_>>(), |entry| json(entry)),
        Json::Array(items) => {
            let mut list = OwnedListSexp::new(items.len(), false)?;
            for (place, item) in items.iter().enumerate() {
                list.set_value(place, json(item)?)?;
            }
            list.into()
        }
    }
}
