//! The CSV files.

use super::run::Run;
use crate::types::predictions::Predictions;
use crate::types::results::Interval;
use std::{
    borrow::Cow,
    io::{self, Write},
};

/// A user's text as a CSV cell that no spreadsheet takes for a formula.
///
/// Text that begins with `=`, `+`, `-`, `@`, a tab or a carriage return, after any apostrophes and spaces,
/// gets an apostrophe in front. Plain numbers such as `-7` stay as they are.
///
/// ```
/// assert_eq!(alb::output::text_cell("=1+1"), "'=1+1");
/// assert_eq!(alb::output::text_cell("-7"), "-7");
/// ```
pub fn text_cell(text: &str) -> Cow<'_, str> {
    let formula = text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r']);
    if formula && !text.parse().is_ok_and(f64::is_finite) { format!("'{text}").into() } else { text.into() }
}

/// The shortest text that reads back as the same number. A zero has no sign.
pub(super) fn number(value: f64) -> String {
    format!("{:?}", value + 0.0)
}

/// A ratio for one unit overflows where a unit is far more than the feature ever varies.
pub(super) fn ratio_cell(ratio: f64) -> String {
    if ratio.is_normal() { number(ratio) } else { String::new() }
}

pub(super) fn write_coefficients(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    const COLUMNS: [&str; 11] = [
        "party",
        "feature",
        "coefficient",
        "estimate",
        "std_error",
        "ci_low",
        "ci_high",
        "p_value",
        "p_holm",
        "q_value",
        "no_interval",
    ];
    let width = if run.results.has_inference() { COLUMNS.len() } else { 3 };
    let mut csv = csv::Writer::from_writer(out);
    let ratio = run.results.ratio_name().map(|name| name.replace(' ', "_"));
    let ratio_columns = ratio.iter().flat_map(|name| [name, "ratio_low", "ratio_high"]);
    let ratio_columns: Vec<_> = ratio_columns.take(if width > 3 { 3 } else { 1 }).collect();
    csv.write_record([&COLUMNS[..width], &ratio_columns].concat())?;
    for (party, feature) in run.results.coefficients() {
        let mut cells =
            vec![text_cell(&party.name).into(), text_cell(&feature.feature).into(), number(feature.value)];
        if let Some(&Interval { estimate, std_error, low, high, p_value, p_holm, q_value }) =
            feature.interval()
        {
            cells.extend([estimate, std_error, low, high, p_value, p_holm, q_value].map(number));
        }
        cells.resize(width, String::new());
        if let Some(reason) = feature.no_interval() {
            cells[width - 1] = reason;
        }
        let ratios = match feature.interval() {
            Some(interval) => interval.ratios(),
            None => [if width > 3 { f64::NAN } else { libm::exp(feature.value) }, f64::NAN, f64::NAN],
        };
        cells.extend(ratios[..ratio_columns.len()].iter().copied().map(ratio_cell));
        csv.write_record(cells)?;
    }
    csv.flush()
}

/// How a file of predictions begins.
pub(crate) const PREDICTIONS_SIGNATURE: &str = "id,prediction";

pub(crate) fn write_predictions(predictions: &Predictions, out: &mut dyn Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let times = predictions.times.iter().map(|time| format!("survival_{}", time + 0.0));
    let ends = if predictions.writes_intervals { &["low", "high"][..] } else { &[] };
    let header = ["id", "prediction", "blocks"].iter().chain(ends).map(|name| name.to_string());
    csv.write_record(header.chain(times))?;
    for (row, (id, &value)) in predictions.ids.iter().zip(&predictions.values).enumerate() {
        let blocks = predictions.blocks(row).collect::<Vec<_>>().join("+");
        let interval = predictions.interval(row).into_iter().flatten().take(ends.len());
        let survival = predictions.times.iter().filter_map(|&time| predictions.survival(row, time));
        csv.write_record(
            [text_cell(id).into(), number(value), text_cell(&blocks).into()]
                .into_iter()
                .chain(interval.chain(survival).map(number)),
        )?;
    }
    csv.flush()
}
