//! The knobs that vary a named design.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// A choice's name, which is the same in files and on the command line.
pub(crate) fn name_of(choice: &impl Serialize) -> String {
    serde_json::to_value(choice).ok().and_then(|name| name.as_str().map(Into::into)).unwrap_or_default()
}

/// How features are correlated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Structure {
    /// An autoregressive chain that runs through one party after another
    Within,
    /// An autoregressive chain whose neighbours belong to different parties
    Across,
    /// Four common factors on top of such a chain
    Factor,
}

/// Which features affect the response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// Three features at each party, by 0.5 per standard deviation, or by 0.35 in a Cox model
    Sparse,
    /// Like sparse, but none at the last party
    Partial,
    /// 45 features anywhere, by normal effects with a standard deviation of 0.25
    Dense,
    /// None: the response is pure noise
    None,
}

/// The kind of response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// A number, in the column y
    Gaussian,
    /// 0 or 1 from a logistic model, in the column y
    Binomial,
    /// A censored time with proportional hazards, in the columns time and event
    Cox,
}

/// A group of individuals with the same holders, written `101=150` for 150 that the second party lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// For each party, whether it holds them.
    pub held: Vec<bool>,
    /// Their number.
    pub rows: usize,
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write a 1 or 0 for each party, then = and a number of individuals, as in 101=150";
        let (digits, rows) = text.split_once('=').ok_or(FORM)?;
        if !digits.contains('1') || digits.contains(|digit| digit != '0' && digit != '1') {
            return Err(FORM);
        }
        let held = digits.chars().map(|digit| digit == '1').collect();
        Ok(Self { held, rows: rows.parse().map_err(|_| FORM)? })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.held.iter().try_for_each(|&held| write!(f, "{}", u8::from(held)))?;
        write!(f, "={}", self.rows)
    }
}

/// Changes to a named design. What is left unset stays as the design has it.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(next_help_heading = "Changes to the design"))]
pub struct Knobs {
    /// Individuals in all; the patterns keep their proportions
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub rows: Option<usize>,
    /// Features in all, split evenly among the parties
    #[cfg_attr(feature = "cli", arg(long, value_name = "P"))]
    pub features: Option<usize>,
    /// Parties; under patterns, the fourth holds the same individuals as the first, and so on
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub parties: Option<usize>,
    /// Each party's number of features, as in 800,80,20
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "P1,P2,...", value_delimiter = ',', conflicts_with = "features")
    )]
    pub widths: Vec<usize>,
    /// Who holds whom, as in 111=20,110=100,001=50: a digit for each party, and a number of individuals
    #[cfg_attr(feature = "cli", arg(long, value_name = "PATTERN,...", value_delimiter = ','))]
    pub patterns: Vec<Pattern>,
    /// In place of patterns or a rule, each individual lacks each block with this probability, but never all blocks
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE", conflicts_with = "patterns"))]
    pub missing_blocks: Option<f64>,
    /// How features are correlated
    #[cfg_attr(feature = "cli", arg(long))]
    pub structure: Option<Structure>,
    /// The correlation of neighbours in the chain [default: 0.6, or 0.3 with factors]
    #[cfg_attr(feature = "cli", arg(long, value_name = "R", allow_negative_numbers = true))]
    pub correlation: Option<f64>,
    /// Which features affect the response
    #[cfg_attr(feature = "cli", arg(long))]
    pub signal: Option<Signal>,
    /// The standard deviation of the response's error
    #[cfg_attr(feature = "cli", arg(long, value_name = "SD"))]
    pub error_sd: Option<f64>,
    /// Multiplies the response, and so the coefficients and the error
    #[cfg_attr(feature = "cli", arg(long, value_name = "FACTOR"))]
    pub response_scale: Option<f64>,
    /// The share of individuals without a response
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub unlabelled: Option<f64>,
    /// Features and errors follow Student's t with these degrees of freedom, at the same variance
    #[cfg_attr(feature = "cli", arg(long, value_name = "DF"))]
    pub tails: Option<f64>,
    /// The share of features that are cut at their median into 0 and 1
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub binary: Option<f64>,
    /// The share of cells that are left empty at random
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub empty_cells: Option<f64>,
    /// The kind of response [default: gaussian]
    #[cfg_attr(feature = "cli", arg(long))]
    pub family: Option<Family>,
    /// The share of individuals with an event, for binomial and cox
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub event_rate: Option<f64>,
    /// The odds ratio, or hazard ratio, of each active binary feature; a negative effect has its inverse
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATIO"))]
    pub odds_ratio: Option<f64>,
}

impl Knobs {
    /// The knobs that are set, each as its name and value.
    pub(super) fn described(&self) -> impl Iterator<Item = String> {
        fn one(value: Option<impl fmt::Debug>) -> Option<String> {
            value.map(|value| format!("{value:?}").trim_end_matches(".0").to_lowercase())
        }
        fn list(values: &[impl ToString]) -> Option<String> {
            (!values.is_empty()).then(|| values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
        }
        [
            ("rows", one(self.rows)),
            ("features", one(self.features)),
            ("parties", one(self.parties)),
            ("widths", list(&self.widths)),
            ("patterns", list(&self.patterns)),
            ("missing blocks", one(self.missing_blocks)),
            ("structure", one(self.structure)),
            ("correlation", one(self.correlation)),
            ("signal", one(self.signal)),
            ("error sd", one(self.error_sd)),
            ("response scale", one(self.response_scale)),
            ("unlabelled", one(self.unlabelled)),
            ("tails", one(self.tails)),
            ("binary", one(self.binary)),
            ("empty cells", one(self.empty_cells)),
            ("family", one(self.family)),
            ("event rate", one(self.event_rate)),
            ("odds ratio", one(self.odds_ratio)),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name} {}", value?)))
    }
}
