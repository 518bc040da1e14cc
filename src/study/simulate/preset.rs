//! The named designs.

use super::knobs::{Pattern, Signal, Structure};
use super::selection::Rule;
use serde::{Deserialize, Serialize};

/// The named designs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// 510 individuals, 60 of them complete; features are correlated inside parties
    Within,
    /// 600 individuals, each held by two parties; features are correlated across parties
    Pairs,
    /// 510 individuals, 60 of them complete; four factors run through all features
    Factor,
    /// 850 individuals, overlaps from 30 to 420, and 30% without a response
    Uneven,
    /// Like pairs, with 2,400 individuals
    Large,
    /// Like factor, with 45 small effects in place of 9 large ones
    Dense,
    /// 1,000 individuals, 60% of them without a response
    Unlabelled,
    /// 500 individuals, 200 of them complete, and a small error
    Quiet,
    /// Who has a block is drawn for each individual.
    #[cfg_attr(feature = "cli", value(skip))]
    #[serde(untagged)]
    Selected(Rule),
    /// The features are hard on a lasso.
    #[cfg_attr(feature = "cli", value(skip))]
    #[serde(untagged)]
    Hard(Hard),
}

/// A design with features and effects of its own, which is hard on a lasso.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Hard {
    /// 10% of cells are empty, and a null feature is correlated with an active one at the other party
    EmptyCells,
    /// The response follows the difference of two features at two parties, whose correlation is 0.95
    Change,
    /// The same inside one party, with a correlation of 0.99 and 400 individuals
    ChangeWithin,
    /// Two active features beside their total, all rounded
    Totals,
    /// Smooth spectra of eight substances, whose peaks differ from draw to draw
    Spectra,
}

/// What a named design has where no knob is set.
pub(super) struct Defaults {
    /// Under a rule they give only the numbers of parties and individuals.
    pub patterns: Vec<Pattern>,
    pub rule: Option<Rule>,
    pub hard: Option<Hard>,
    pub features: usize,
    pub structure: Structure,
    /// `None` leaves it to the structure.
    pub correlation: Option<f64>,
    pub signal: Signal,
    pub error_sd: f64,
    pub unlabelled: f64,
    pub empty_cells: f64,
}

/// Three parties, with so many individuals held by all and so many by each pair alone.
pub fn complete_and_pairs(complete: usize, per_pair: usize) -> Vec<Pattern> {
    three_parties(&[(0b111, complete), (0b110, per_pair), (0b101, per_pair), (0b011, per_pair)])
}

fn three_parties(groups: &[(u8, usize)]) -> Vec<Pattern> {
    let held = |digits: u8| [0b100, 0b010, 0b001].map(|digit| digits & digit != 0).to_vec();
    groups.iter().map(|&(digits, rows)| Pattern { held: held(digits), rows }).collect()
}

impl Defaults {
    fn with_patterns(patterns: Vec<Pattern>) -> Self {
        Self {
            patterns,
            rule: None,
            hard: None,
            features: 900,
            structure: Structure::Across,
            correlation: None,
            signal: Signal::Sparse,
            error_sd: 1.0,
            unlabelled: 0.0,
            empty_cells: 0.0,
        }
    }

    fn complete(rows: usize, parties: usize, features: usize) -> Self {
        Self { features, ..Self::with_patterns(vec![Pattern { held: vec![true; parties], rows }]) }
    }
}

impl Preset {
    /// The eight designs with fixed patterns and 900 features, which a study runs by default.
    pub const PATTERNED: [Self; 8] = [
        Self::Within,
        Self::Pairs,
        Self::Factor,
        Self::Uneven,
        Self::Large,
        Self::Dense,
        Self::Unlabelled,
        Self::Quiet,
    ];

    pub(super) fn defaults(self) -> Defaults {
        let mixed = |complete, per_pair| Defaults::with_patterns(complete_and_pairs(complete, per_pair));
        match self {
            Self::Within => Defaults { structure: Structure::Within, ..mixed(60, 150) },
            Self::Pairs => mixed(0, 200),
            Self::Factor => Defaults { structure: Structure::Factor, ..mixed(60, 150) },
            Self::Uneven => {
                let groups = [(0b111, 20), (0b110, 400), (0b101, 120), (0b011, 10), (0b100, 300)];
                Defaults { unlabelled: 0.3, ..Defaults::with_patterns(three_parties(&groups)) }
            }
            Self::Large => mixed(0, 800),
            Self::Dense => Defaults { signal: Signal::Dense, ..Self::Factor.defaults() },
            Self::Unlabelled => Defaults { unlabelled: 0.6, ..mixed(100, 300) },
            Self::Quiet => Defaults { error_sd: 0.3, ..mixed(200, 100) },
            Self::Selected(rule) => Defaults { rule: Some(rule), ..Defaults::complete(1500, 3, 240) },
            Self::Hard(hard) => hard.defaults(),
        }
    }

    /// Reads the name of any design. The derived parser knows only those without a field.
    #[cfg(feature = "cli")]
    pub(crate) fn parser() -> impl clap::builder::TypedValueParser<Value = Self> {
        use clap::{
            ValueEnum,
            builder::{PossibleValuesParser, TypedValueParser},
        };
        fn values<T: ValueEnum>() -> Vec<clap::builder::PossibleValue> {
            T::value_variants().iter().filter_map(T::to_possible_value).collect()
        }
        PossibleValuesParser::new([values::<Self>(), values::<Rule>(), values::<Hard>()].concat())
            .try_map(|name| serde_json::from_value(name.into()))
    }
}

impl Hard {
    fn defaults(self) -> Defaults {
        let sized = |rows, parties, features| Defaults {
            hard: Some(self),
            ..Defaults::complete(rows, parties, features)
        };
        let change = |rows, correlation| Defaults {
            rule: Some(Rule::QuarterLacking),
            correlation: Some(correlation),
            error_sd: 0.5,
            ..sized(rows, 2, 22)
        };
        match self {
            Self::EmptyCells => Defaults { correlation: Some(0.8), empty_cells: 0.1, ..sized(2000, 2, 22) },
            Self::Change => change(5000, 0.95),
            Self::ChangeWithin => change(400, 0.99),
            Self::Totals => Defaults { error_sd: 2.0, ..sized(1400, 2, 30) },
            Self::Spectra => Defaults { error_sd: 0.05, ..sized(400, 3, 300) },
        }
    }
}
