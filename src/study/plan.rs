//! What a study is asked to do.

use super::groups::Group;
use super::simulate::design::Design;
use super::simulate::knobs::{Family, Knobs, name_of};
use super::simulate::preset::{Preset, complete_and_pairs};
use super::simulate::random::stream;
use crate::types::error::Error;
use crate::types::settings::{Keys, Noise, Settings};
use alb_core::{Estimator, IntervalMethod, NoiseKey, Options};
use rand_core::Rng;
use serde::{Deserialize, Serialize};
use std::{fmt, path::PathBuf};

/// The shares of complete cases in the paper's experiment, in percent of its 600 individuals.
const PAPER_SHARES: [usize; 5] = [60, 40, 20, 10, 0];

/// One way to analyse a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The default estimator
    Auto,
    /// The refined estimator alone
    Refined,
    /// The published estimator
    Discom,
    /// The lasso with absent blocks at their means
    MeanFill,
    /// The lasso, and its intervals, on the complete cases
    CompleteCase,
    /// The published estimator with the published form of the interval
    Published,
    /// The lasso on the same individuals, had no block been missing
    FullData,
    /// The default intervals without a tuned fit, which is quicker
    IntervalsOnly,
    /// Least squares on the pooled complete cases, without noise, as a yardstick for widths
    LeastSquares,
}

/// Which values a party uses for its own moments under noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Perturbed ones, as by default
    Perturbed,
    /// Exact ones, as in the paper
    ExactWithin,
}

/// The features that get an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Scope {
    /// Active features, the nine nulls most correlated with them and nine distant nulls, or those that the design is about
    Probes,
    /// All of them, which adds the false discovery rate and the power
    All,
}

#[cfg(feature = "cli")]
const EXAMPLES: &str = "\
Examples:
  alb study --draws 100                         the estimators on the first eight designs
  alb study extremes two-phase --parties 5 --methods auto --infer probes
  alb study extremes --signal partial --methods intervals-only --test few,party
  alb study change --methods auto,least-squares
  alb study pairs --methods auto --infer probes --noise 0,0.5
  alb study factor --rows 90 --tails 4 --csv draws.csv
  alb study --paper

The draws are shared among the cores (--threads) or MPI ranks, which changes no result.
Any draw can be had as files: give its seed in the CSV file to alb simulate.";

/// The arguments of `alb study`.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(after_help = EXAMPLES))]
pub struct StudyArgs {
    /// The designs [default: the first eight, or pairs with --paper]
    #[cfg_attr(feature = "cli", arg(value_name = "DESIGN", value_parser = Preset::parser()))]
    pub designs: Vec<Preset>,
    /// Repeat the paper's experiment: 600 individuals, from 60% complete cases to pairwise overlaps only
    #[cfg_attr(feature = "cli", arg(long, conflicts_with_all = ["patterns", "missing_blocks", "parties"]))]
    pub paper: bool,
    /// Draws of each design
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=1_000_000)))]
    pub draws: u64,
    /// Decides the draws and their noise
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", default_value_t = 1))]
    pub seed: u64,
    /// What to run on every draw [default: auto,discom,mean-fill,complete-case; --paper has published in
    /// place of mean-fill, and events have no discom]
    #[cfg_attr(feature = "cli", arg(long, value_name = "METHOD,...", value_delimiter = ','))]
    pub methods: Vec<Method>,
    /// Compute 95% intervals [default: none, or probes where a method is about intervals and nothing is tested]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FEATURES"))]
    pub infer: Option<Scope>,
    /// Test groups of features jointly, and tabulate how often each is rejected
    #[cfg_attr(feature = "cli", arg(long, value_name = "GROUP,...", value_delimiter = ','))]
    pub test: Vec<Group>,
    /// Levels of one-time noise. Its keys follow from the seed and are never saved
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "SIGMA,...", value_delimiter = ',', default_value = "0")
    )]
    pub noise: Vec<f64>,
    /// The variants to run at each level above zero
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "VARIANT,...", value_delimiter = ',', default_value = "perturbed")
    )]
    pub variants: Vec<Variant>,
    /// Also write the results of every draw to this file
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub csv: Option<PathBuf>,
    /// Changes to every design.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub knobs: Knobs,
}

/// A method under one kind of noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Arm {
    pub method: Method,
    pub noise: f64,
    pub variant: Variant,
}

impl Arm {
    /// The settings for one draw, without intervals. Its parties take turns on one thread.
    pub fn settings<'a>(&self, seed: u64, parties: impl Iterator<Item = &'a str>) -> Settings {
        let estimator = match self.method {
            Method::Auto => Estimator::Auto,
            Method::Refined | Method::IntervalsOnly => Estimator::Refined,
            Method::Discom | Method::Published => Estimator::Discom,
            Method::MeanFill | Method::FullData => Estimator::MeanFill,
            Method::CompleteCase | Method::LeastSquares => Estimator::CompleteCase,
        };
        let options = Options {
            estimator,
            lambda: (self.method == Method::IntervalsOnly).then_some(1.0),
            intervals: match self.method {
                Method::Published => IntervalMethod::Published,
                _ => IntervalMethod::CrossFitted,
            },
            exact_within: self.variant == Variant::ExactWithin,
            ..Options::DEFAULT
        };
        // The data of the draw come from `seed` itself.
        let mut rng = stream(!seed, 0);
        let key = |party: &str| {
            let mut key = [0; 32];
            rng.fill_bytes(&mut key);
            (party.to_owned(), NoiseKey(key))
        };
        let noise = Noise {
            level: self.noise,
            keys: Keys::Given(parties.map(key).collect()),
            exact_events: true,
            ..Noise::default()
        };
        Settings { options, noise, threads: Some(1), assess: false, ..Settings::default() }
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", name_of(&self.method))?;
        match self.variant {
            _ if self.noise == 0.0 => Ok(()),
            Variant::Perturbed => write!(out, ", σ = {}", self.noise),
            Variant::ExactWithin => write!(out, ", σ = {}, exact within", self.noise),
        }
    }
}

impl StudyArgs {
    pub(super) fn designs(&self) -> Result<Vec<Design>, Error> {
        let presets = match &self.designs[..] {
            [] if self.paper => &[Preset::Pairs],
            [] => &Preset::PATTERNED[..],
            listed => listed,
        };
        let mut designs = Vec::new();
        for &preset in presets {
            let design = Design::new(preset, &self.knobs)?;
            if !self.paper {
                designs.push(design);
                continue;
            }
            for share in PAPER_SHARES {
                let knobs = Knobs {
                    patterns: complete_and_pairs(6 * share, 2 * (100 - share)),
                    ..self.knobs.clone()
                };
                designs.push(
                    Design::new(preset, &knobs)?.labelled(format!("{}, {share}% complete", design.label())),
                );
            }
        }
        Ok(designs)
    }

    fn is_numeric(&self) -> bool {
        self.knobs.family.is_none_or(|family| family == Family::Gaussian)
    }

    fn methods(&self) -> &[Method] {
        use Method::{Auto, CompleteCase, Discom, MeanFill, Published};
        match &self.methods[..] {
            [] if self.paper => &[Auto, Discom, Published, CompleteCase],
            [] if !self.is_numeric() => &[Auto, MeanFill, CompleteCase],
            [] => &[Auto, Discom, MeanFill, CompleteCase],
            listed => listed,
        }
    }

    pub(super) fn scope(&self) -> Option<Scope> {
        let about_intervals =
            |method| matches!(method, &Method::Published | &Method::IntervalsOnly | &Method::LeastSquares);
        let is_implied = self.paper || self.test.is_empty() && self.methods().iter().any(about_intervals);
        self.infer.or(is_implied.then_some(Scope::Probes))
    }

    pub(super) fn arms(&self) -> Result<Vec<Arm>, Error> {
        let mut arms = Vec::new();
        for &noise in &self.noise {
            for &variant in if noise == 0.0 { &[Variant::Perturbed] } else { &self.variants[..] } {
                for &method in
                    self.methods().iter().filter(|&&method| noise == 0.0 || method != Method::LeastSquares)
                {
                    let arm = Arm { method, noise, variant };
                    arm.settings(0, [].into_iter()).check(&[])?;
                    let is_linear =
                        matches!(method, Method::Discom | Method::Published | Method::LeastSquares);
                    if !self.is_numeric() && (is_linear || variant == Variant::ExactWithin) {
                        return Err(Error::Usage(format!("{arm} is for numeric responses only")));
                    }
                    arms.push(arm);
                }
            }
        }
        Ok(arms)
    }

    /// Studies with different seeds share no draw. 48 bits survive a program that reads them as a double.
    pub(super) fn seed_of(&self, draw: u64) -> u64 {
        stream(self.seed, draw).next_u64() >> 16
    }
}
