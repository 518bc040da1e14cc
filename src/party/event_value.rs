//! Which of a response's values is the event.

use crate::frame::cell::{same_name, words};

const EVENTS: &str = "1 yes true event dead deceased died death case positive pos present relapse relapsed recurred \
    recurrence progressed progression failed failure affected diseased malignant";
const OTHERS: &str =
    "0 no false none censored alive living survived control negative neg absent healthy normal benign";
const NEGATIONS: [&str; 4] = ["no", "not", "non", "un"];

/// Whether a value is the one that the user typed, as `1:DECEASED` is `1` and `deceased`.
pub(super) fn is_meant(value: &str, typed: &str) -> bool {
    let numbers = value.parse::<f64>().ok().zip(typed.parse::<f64>().ok());
    same_name(value, typed)
        || numbers.is_some_and(|(value, typed)| value == typed)
        || value.split_once(':').is_some_and(|(code, label)| code == typed || same_name(label.trim(), typed))
        || [("yes", "true"), ("no", "false")].contains(&(value, &typed.to_lowercase()))
}

/// Whether a value in a new file means what the fit's `event` did, as `1` and `dead` mean `yes`.
pub(crate) fn is_like(value: &str, event: &str) -> bool {
    is_meant(value, event) || meaning(value).is_some_and(|is_event| meaning(event) == Some(is_event))
}

/// What a value says by itself. In a label such as `1:DECEASED` the word goes first, and then the code.
fn meaning(value: &str) -> Option<bool> {
    let known = |word: &str| {
        [OTHERS, EVENTS]
            .iter()
            .position(|all| all.split(' ').any(|known| same_name(known, word)))
            .map(|list| list == 1)
    };
    let labelled = || {
        let (code, label) = value.split_once([':', '='])?;
        known(label.trim()).or(known(code.trim()))
    };
    known(value).or_else(labelled)
}

/// The values that are events by convention, if that is clear. `held` has each party's values, and `all` has each of
/// those once, in order.
pub(super) fn by_convention(held: &[&[String]], all: &[String], timed: bool) -> Option<Vec<String>> {
    // Parties may spell the two values in different ways.
    let is_clear = |values: &&[String]| match values {
        [a, b] => meaning(a).zip(meaning(b)).is_some_and(|(a, b)| a != b),
        _ => values.iter().all(|value| meaning(value).is_some()),
    };
    let is_pair_alike = matches!(all, [a, b] if meaning(a) == meaning(b));
    if held.iter().all(is_clear) && !is_pair_alike {
        return Some(all.iter().filter(|value| meaning(value) == Some(true)).cloned().collect());
    }
    let [a, b] = all else { return None };
    let denies = |denial: &str, value: &str| {
        let [denial, value] = [denial, value].map(|text| words(text).concat());
        denial.strip_suffix(&value).is_some_and(|prefix| NEGATIONS.contains(&prefix))
    };
    let event = match (a.parse::<f64>(), b.parse::<f64>()) {
        // R's survival package codes censoring as 1 and an event as 2.
        (Ok(first), Ok(second)) if timed => ((first, second) == (1.0, 2.0)).then_some(b)?,
        (Ok(first), Ok(second)) => {
            if first > second {
                a
            } else {
                b
            }
        }
        _ if [("n", "y"), ("f", "t")].contains(&(&a.to_lowercase(), &b.to_lowercase())) => b,
        _ if denies(a, b) && meaning(b) != Some(false) => b,
        _ if denies(b, a) && meaning(a) != Some(false) => a,
        _ => return None,
    };
    Some(vec![event.clone()])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parties are set apart by bars, and their values by commas.
    fn events(parties: &str, timed: bool) -> Option<String> {
        let held: Vec<Vec<String>> =
            parties.split('|').map(|own| own.split(',').map(String::from).collect()).collect();
        let mut all = held.concat();
        all.sort_by_key(|value| value.to_lowercase());
        all.dedup();
        by_convention(&held.iter().map(Vec::as_slice).collect::<Vec<_>>(), &all, timed)
            .map(|events| events.join(","))
    }

    #[test]
    fn conventions_decide() {
        for (parties, event) in [
            ("0,1", "1"),
            ("1", "1"),
            ("0", ""),
            ("1|1,2", "2"),
            ("no,yes|0,1", "1,yes"),
            ("N,Y", "Y"),
            ("0:LIVING|1:DECEASED", "1:DECEASED"),
            ("0:DiseaseFree,1:Recurred/Progressed", "1:Recurred/Progressed"),
            ("1=yes,2=no", "1=yes"),
            ("Not Recurred,Recurred", "Recurred"),
            ("non-responder,responder", "responder"),
        ] {
            assert_eq!(events(parties, true).as_deref(), Some(event), "{parties}");
        }
        assert_eq!(events("10,9", false).as_deref(), Some("10"));
    }

    #[test]
    fn anything_else_is_unclear() {
        for parties in
            ["A,B", "2", "0,2", "-1,1", "dead,relapse", "dead|relapse", "N,T", "0,1|1,2", "alive,not alive"]
        {
            assert_eq!(events(parties, true), None, "{parties}");
        }
    }
}
