//! The true responses that new files may have, and how the predictions compare with them.

use crate::model::part::Common;
use crate::party::event_value::is_like;
use crate::table::new_data::NewData;
use crate::table::response::{code, spelt};
use crate::types::names::some_of;
use crate::types::numbers::counted;
use crate::types::predictions::{Accuracy, Predictions};
use alb_core::{Family, responses_agree};

/// A party's responses as the fit would code them, or why they cannot be.
pub(super) fn coded(data: &NewData, common: &Common) -> Result<Vec<(String, f64)>, String> {
    let (mut responses, coding) = data.responses.clone()?;
    let Some(event) = common.event_value.as_ref().filter(|_| !responses.is_empty()) else {
        return match coding.values {
            Some(values) if !responses.is_empty() => Err(format!("{} should be numbers", some_of(&values))),
            _ => Ok(responses),
        };
    };
    let mut values = coding.values.clone().unwrap_or_default();
    for value in responses.iter().filter(|_| coding.values.is_none()).map(|(_, number)| spelt(*number)) {
        values.extend((values.len() <= 2 && !values.contains(&value)).then_some(value));
    }
    if values.len() > 2 {
        return Err("they have more than two values".into());
    } else if values.len() == 2 && values.iter().filter(|value| is_like(value, event)).count() != 1 {
        return Err(format!("the fit's event is '{event}', but the values are {}", some_of(&values)));
    }
    code(responses.iter_mut().map(|(_, response)| response), &coding, |value| is_like(value, event));
    Ok(responses)
}

/// Adds a party's responses, each after its row, to those of the earlier parties. Returns a warning if they differ.
pub(super) fn merge(
    family: Family,
    all: &mut [f64],
    theirs: impl Iterator<Item = (usize, f64)>,
) -> Option<String> {
    let mut differing = 0;
    for (row, response) in theirs {
        if all[row].is_nan() {
            all[row] = response;
        }
        differing += usize::from(!responses_agree(family, all[row], response, 0.0));
    }
    (differing > 0).then(|| {
        let whom = counted(differing, "individual", "individuals");
        format!("its response differs from an earlier party's for {whom}, and the error is measured on the earlier")
    })
}

/// Over the individuals with a response and a block, as in a fit's assessment.
pub(super) fn compare(predictions: &Predictions, responses: &[f64]) -> Option<Accuracy> {
    let rows = (0..responses.len()).filter(|&row| !responses[row].is_nan() && predictions.holders[row] != 0);
    let (values, known): (Vec<_>, Vec<_>) =
        rows.clone().map(|row| (predictions.values[row], responses[row])).unzip();
    let (mut order, mut room) = (vec![0; 2 * known.len()], vec![0.0; 3 * known.len()]);
    let performance = alb_core::performance(predictions.family, &values, &known, &mut order, &mut room)?;
    let is_inside =
        |row| predictions.interval(row).map(|[low, high]| u64::from((low..=high).contains(&responses[row])));
    let covered = rows.map(is_inside).sum::<Option<u64>>().filter(|_| predictions.family == Family::Gaussian);
    Some(Accuracy { performance, covered })
}
