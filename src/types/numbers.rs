//! Numbers as the terminal and the report show them.

use std::{borrow::Borrow, fmt::Display};

/// A whole number with its thousands marked.
pub fn count(number: impl Display) -> String {
    let mut digits = number.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// A count with its noun.
pub fn counted(number: impl Display, one: &str, several: &str) -> String {
    let number = count(number);
    format!("{number} {}", if number == "1" { one } else { several })
}

/// Three significant digits, with a true minus sign.
pub fn figure(value: impl Borrow<f64>) -> String {
    let value = *value.borrow();
    let sign = if value < 0.0 { "−" } else { "" };
    match value.abs() {
        0.0 => "0".into(),
        // The factor counts the digits of 9.996 as those of the 10.0 that it rounds to.
        size @ 0.001..100_000.0 => {
            format!("{sign}{size:.*}", (2.0 - (size * 1.0005).log10().floor()).max(0.0) as usize)
        }
        size => format!("{sign}{size:.2e}"),
    }
}

/// The ratios with these logarithms, in enough digits to tell the farthest from 1.
pub fn ratios<const N: usize>(logarithms: [f64; N]) -> [String; N] {
    let farthest = logarithms.into_iter().map(f64::abs).fold(0.0, f64::max);
    logarithms.map(|logarithm| match (farthest, libm::exp(logarithm)) {
        (1e-9..0.1, ratio) => format!("{ratio:.*}", (1.0 - farthest.log10().floor()) as usize),
        (_, ratio) if ratio.is_normal() => figure(ratio),
        _ => format!("exp({})", figure(logarithm)),
    })
}

/// Coefficients as they are, or as the ratios whose logarithms they are.
pub fn effects<const N: usize>(values: [f64; N], as_ratios: bool) -> [String; N] {
    if as_ratios { ratios(values) } else { values.map(figure) }
}

/// A number in a column, with the decimals that three significant digits give the column's `largest`.
pub fn aligned(value: impl Borrow<f64>, largest: f64) -> String {
    let value = *value.borrow();
    let decimals = figure(largest).split_once('.').map_or(0, |(_, decimals)| decimals.len());
    if !(0.01..100_000.0).contains(&largest) || value.abs() < libm::exp10(-(decimals as f64)) {
        return figure(value);
    }
    format!("{value:.decimals$}").replace('-', "−")
}

/// A round number on an axis, without trailing zeros.
pub fn tick(value: impl Borrow<f64>) -> String {
    let value = *value.borrow();
    let round: f64 = format!("{:.5e}", value.abs()).parse().unwrap_or(value);
    let sign = if value < 0.0 { "−" } else { "" };
    if round == 0.0 || (0.001..100_000.0).contains(&round) {
        format!("{sign}{round}")
    } else {
        format!("{sign}{round:e}")
    }
}

/// A p-value or q-value.
pub fn probability(value: impl Borrow<f64>) -> String {
    match *value.borrow() {
        1.0.. => "1".into(),
        value @ 0.001.. => format!("{value:.3}"),
        value @ 1e-15.. => format!("{value:.1e}"),
        _ => "<1e-15".into(),
    }
}

/// Degrees of freedom, which need not be whole.
pub fn degrees(value: impl Borrow<f64>) -> String {
    format!("{:.1}", value.borrow()).trim_end_matches(".0").into()
}

/// A level that the user gave, with all its digits.
pub fn percent(level: impl Borrow<f64>) -> String {
    format!("{}%", (level.borrow() * 1e8).round() / 1e6)
}

/// A share in whole percent.
pub fn share(share: impl Borrow<f64>) -> String {
    format!("{:.0}%", 100.0 * share.borrow())
}

/// An amount of data, in powers of 1000.
pub fn bytes(amount: impl Borrow<u64>) -> String {
    const UNITS: [&str; 6] = ["kB", "MB", "GB", "TB", "PB", "EB"];
    let amount = *amount.borrow();
    match amount.max(1).ilog(1000) {
        0 => format!("{amount} B"),
        power => format!("{:.2} {}", amount as f64 / 1000u64.pow(power) as f64, UNITS[power as usize - 1]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_rounded_for_reading() {
        let figures = [-0.0, 9.996, -0.012345, 1234.6, 2e-7, -3e9].map(figure);
        assert_eq!(figures, ["0", "10.0", "−0.0123", "1235", "2.00e-7", "−3.00e9"]);
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(count),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
        assert_eq!([-0.813, 0.0823, 0.004].map(|value| aligned(value, 4.18)), ["−0.81", "0.08", "0.00400"]);
        assert_eq!(ratios([0.0, 0.7, -0.05, -800.0]), ["1.00", "2.01", "0.951", "exp(−800)"]);
        assert_eq!(ratios([0.00123, -1e-7]), ["1.0012", "1.0000"]);
        assert_eq!([0, 999, 1000, 1_554_000].map(bytes), ["0 B", "999 B", "1.00 kB", "1.55 MB"]);
        assert_eq!([0.1 + 0.2, -2.0, 1e-6, 0.0].map(tick), ["0.3", "−2", "1e-6", "0"]);
        assert_eq!([1.0, 0.0496, 2.34e-5, 0.0].map(probability), ["1", "0.050", "2.3e-5", "<1e-15"]);
    }
}
