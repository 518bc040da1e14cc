//! Reads a response that is a number, one of two values, or a time with an event.
//!
//! One party may hold only one of the two values, so which is the event is settled later, by all parties together.

use super::categories::{error_value, level_name, not_numbers};
use crate::frame::cell::{same_name, words};
use crate::frame::data::{Frame, Kind};
use crate::frame::role::Role;
use crate::frame::roles::find;
use crate::types::input_error::{Cause, InputError};
use crate::types::names::nearest;
use crate::types::note::Note;
use crate::types::reading::ReadOptions;
use alb_core::Family;
use serde::{Deserialize, Serialize};

/// In an event column with such a word in its name, 1 or yes probably means that there was no event.
const OPPOSITES: [&str; 12] = [
    "censor",
    "censored",
    "censoring",
    "cens",
    "cnsr",
    "alive",
    "living",
    "survived",
    "survivor",
    "free",
    "no",
    "not",
];

/// What the numbers in a table's response stand for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Coding {
    /// The values that 0 and 1 stand for or, in a time, a negative and a positive sign. There may be fewer than two.
    /// `None` if the numbers stand for themselves.
    pub values: Option<Vec<String>>,
    pub timed: bool,
    /// The event column's name suggests that its values mean the opposite of what they usually do.
    pub is_doubtful: bool,
}

impl Coding {
    pub fn zero_and_one(timed: bool) -> Self {
        Self { values: Some(vec!["0".into(), "1".into()]), timed, is_doubtful: false }
    }

    #[cfg(feature = "serial")]
    pub fn of_device(family: Family, has_response: bool) -> Self {
        match family {
            Family::Binomial | Family::Cox if has_response => Self::zero_and_one(family == Family::Cox),
            _ => Self::default(),
        }
    }
}

/// The response among a checked frame's columns, if it has one. `header` has the names of all columns.
pub(super) fn read(
    frame: &Frame,
    header: &[String],
    options: &ReadOptions,
    notes: &mut Vec<Note>,
) -> Result<(Option<Vec<f64>>, Coding), InputError> {
    let place = |name: &str| {
        let name = &header[find(header, name).ok()??];
        frame.columns.iter().position(|column| column.role == Role::Response && column.name == *name)
    };
    let lacking = |has: usize, option, name: &str| {
        let others = header.iter().filter(|other| **other != frame.columns[has].name);
        let nearest = nearest(name, others.map(String::as_str)).map(String::from);
        Cause::HalfOfSurvival { option, name: name.into(), nearest }.under(&frame.columns[has].name)
    };
    let response = place(&options.response);
    match (response, options.event.as_deref().map(|name| (name, place(name)))) {
        (None, None | Some((_, None))) => Ok((None, Coding::default())),
        (None, Some((_, Some(event)))) => Err(lacking(event, "`response`", &options.response)),
        (Some(time), Some((name, None))) => Err(lacking(time, "`event`", name)),
        (Some(time), Some((_, Some(event)))) => {
            let (values, events) = two_values(frame, event)?;
            let name = &frame.columns[time].name;
            if let Kind::Text(labels) = frame.kind(time) {
                InputError::join(not_numbers(&frame.columns[time], labels))?;
            }
            let times = survival(frame.column(time), &events, |row| frame.lines[row], notes);
            let is_doubtful =
                words(&frame.columns[event].name).iter().any(|word| OPPOSITES.contains(&&**word));
            let coding = Coding { values: Some(values), timed: true, is_doubtful };
            Ok((Some(times.map_err(|error| error.under(name))?), coding))
        }
        (Some(response), None) if matches!(frame.kind(response), Kind::Text(_)) => {
            let (values, codes) = two_values(frame, response)?;
            Ok((Some(codes), Coding { values: Some(values), ..Coding::default() }))
        }
        (Some(response), None) => Ok((Some(frame.column(response).into()), Coding::default())),
    }
}

/// A column's values in their order, and each row's place among them.
fn two_values(frame: &Frame, place: usize) -> Result<(Vec<String>, Vec<f64>), InputError> {
    let (column, numbers) = (&frame.columns[place], frame.column(place));
    let labels = column.labels.as_deref();
    if let Some((line, cause)) = labels.and_then(|labels| error_value(labels.all.iter())) {
        return Err(cause.at(line).under(&column.name));
    }
    let (mut values, mut codes) = (Vec::<String>::new(), Vec::with_capacity(numbers.len()));
    for (row, number) in numbers.iter().enumerate() {
        let value = match labels.and_then(|labels| labels.text(row)) {
            Some(text) => level_name(text),
            None if number.is_nan() => {
                codes.push(f64::NAN);
                continue;
            }
            None => spelt(*number),
        };
        let code = values.iter().position(|known| same_name(known, &value)).unwrap_or(values.len());
        match values.get_mut(code) {
            // The spelling that is shown must not depend on the order of the rows.
            Some(known) => *known = value.min(std::mem::take(known)),
            None if code < 2 => values.push(value),
            None => {
                let cause = Cause::ThirdValue { value, others: values };
                return Err(cause.at(frame.lines[row]).under(&column.name));
            }
        }
        codes.push(code as f64);
    }
    if !values.is_sorted_by_key(|value| value.to_lowercase()) {
        values.reverse();
        codes.iter_mut().for_each(|code| *code = 1.0 - *code);
    }
    Ok((values, codes))
}

/// Signed times, from times and events that are 0 or 1. A row that lacks either has no response.
pub(super) fn survival(
    times: &[f64],
    events: &[f64],
    line: impl Fn(usize) -> u64,
    notes: &mut Vec<Note>,
) -> Result<Vec<f64>, InputError> {
    if let Some(row) = times.iter().position(|&time| time < 0.0) {
        return Err(Cause::NegativeTime(times[row]).at(line(row)));
    }
    let pairs = || times.iter().zip(events);
    let [untimed, unknown] = [[true, false], [false, true]]
        .map(|empty| pairs().filter(|(time, event)| [time.is_nan(), event.is_nan()] == empty).count());
    notes.extend((untimed > 0).then_some(Note::EventWithoutTime(untimed)));
    notes.extend((unknown > 0).then_some(Note::TimeWithoutEvent(unknown)));
    let signed = |(&time, &event): (&f64, &f64)| {
        if (time + event).is_nan() { f64::NAN } else { Family::survival(time, event == 1.0) }
    };
    Ok(pairs().map(signed).collect())
}

/// Makes responses of up to two values what the core takes: 1 for an event, or a time that is positive for one.
pub(crate) fn code<'a>(
    responses: impl Iterator<Item = &'a mut f64>,
    coding: &Coding,
    is_event: impl Fn(&str) -> bool,
) {
    let events =
        coding.values.as_ref().map(|values| values.iter().map(|value| is_event(value)).collect::<Vec<_>>());
    for response in responses {
        let code = if coding.timed { response.is_sign_positive() } else { *response == 1.0 };
        let event = match &events {
            Some(events) => events.get(usize::from(code)) == Some(&true),
            None => is_event(&spelt(*response)),
        };
        *response = if coding.timed { Family::survival(*response, event) } else { f64::from(event) };
    }
}

/// A number as a value.
pub(crate) fn spelt(number: f64) -> String {
    (number + 0.0).to_string()
}
