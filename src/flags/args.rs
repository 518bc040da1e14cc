//! The options of `fit`, `check` and `predict`.

#[cfg(feature = "cli")]
use super::devices::DeviceArgs;
use super::reading::{Blocks, Names, ReadingArgs, References, blocks, names, references};
use crate::formats::file::party_name;
use crate::model::part::Part;
use crate::types::error::Error;
use crate::types::names::{estimator_name, family_name};
use crate::types::predictions::{Predictions, check_intervals, check_times};
use crate::types::reading::ReadOptions;
use crate::types::settings::{Infer, Keys, Noise, Settings};
use alb_core::{Estimator, Family, Grid, Options};
use clap::{
    Args,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use std::path::PathBuf;

const FIT_EXAMPLES: &str = "\
Examples:
  alb fit csf.csv mri.csv pet.csv --response score --out results
  alb fit data/*.csv --response score --infer all --out results
  alb fit data/*.csv --response score --adjust age,sex --infer csf --test mri --out results
  alb fit data/*.csv --response relapsed --infer all --out results
  alb fit data/*.csv --response months --event status --infer all --out results
  alb fit data/*.csv --response score --exclude visit_date --categorical site --out results
  alb fit data/*.csv --response score --noise 0.25 --noise csf=0.5 --out results
  mpirun -n 3 alb-mpi fit csf.csv mri.csv pet.csv --response score --out results";

const CHECK_EXAMPLES: &str = "\
Examples:
  alb check csf.csv mri.csv pet.csv --response score";

const PREDICT_EXAMPLES: &str = "\
Examples:
  alb predict results new/csf.csv new/mri.csv --interval --out predictions.csv
  alb predict results new/*.csv --at 12,60 --out survival.csv";

const ESTIMATORS: [(Estimator, &str); 5] = [
    (Estimator::Auto, "Uses refined where validation shows a gain over mean-fill, and mean-fill otherwise"),
    (Estimator::Refined, "Uses every overlap, and allows for who has which block"),
    (Estimator::Discom, "The lasso on the shrunk available-case covariance"),
    (Estimator::MeanFill, "The ordinary lasso, with absent blocks at their means"),
    (Estimator::CompleteCase, "The ordinary lasso on the individuals that every party holds"),
];

/// What one of `--penalties` and `--penalty-ratio` implies for the other.
const DEFAULT_GRID: Grid = Grid { count: 100, ratio: 0.01 };

/// Takes one of `choices` by its name. Each comes with its help.
fn choice_parser<T: Copy + Default + Send + Sync>(
    choices: &'static [(T, &'static str)],
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let value = |&(choice, help): &(T, &'static str)| PossibleValue::new(name_of(choice)).help(help);
    PossibleValuesParser::new(choices.iter().map(value)).map(move |name| {
        choices.iter().map(|&(choice, _)| choice).find(|&choice| name_of(choice) == name).unwrap_or_default()
    })
}

fn estimator_parser() -> impl TypedValueParser<Value = Estimator> {
    choice_parser(&ESTIMATORS, estimator_name)
}

const FAMILIES: [(Family, &str); 3] = [
    (Family::Gaussian, "A linear model of a number"),
    (Family::Binomial, "A logistic model of a response with two values"),
    (Family::Cox, "Cox's model of a time that may be censored"),
];

fn family_parser() -> impl TypedValueParser<Value = Family> {
    choice_parser(&FAMILIES, family_name)
}

#[derive(Args, Debug)]
#[command(after_help = FIT_EXAMPLES)]
pub(crate) struct FitArgs {
    /// The folder for the results and the model
    #[arg(long, value_name = "DIR", display_order = 1)]
    pub out: PathBuf,
    #[command(flatten)]
    pub job: JobArgs,
}

#[derive(Args, Debug)]
#[command(after_help = CHECK_EXAMPLES)]
pub(crate) struct CheckArgs {
    /// Accepted so that `check` can stand in for `fit` on any command line. Nothing is written
    #[arg(long, value_name = "DIR", hide = true)]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub job: JobArgs,
}

/// What `fit` and `check` have in common.
#[derive(Args, Debug)]
#[command(allow_negative_numbers = true)]
pub(crate) struct JobArgs {
    /// One CSV, xlsx or Parquet file for each party, which is named after the file's stem
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The column to predict, in any number of the files
    #[arg(long, value_name = "COLUMN", display_order = 0)]
    pub response: String,
    /// The kind of model [default: cox with --event, binomial for a response with two values, or else gaussian]
    #[arg(long, value_name = "NAME", value_parser = family_parser(), display_order = 0)]
    family: Option<Family>,
    /// For a Cox model, the column that says whether each time in --response is an event's or is censored
    #[arg(long, value_name = "COLUMN", display_order = 0)]
    event: Option<String>,
    /// The value that is the event [default: 1, yes, dead and the like]
    #[arg(long, value_name = "VALUE", display_order = 0)]
    event_value: Option<String>,
    /// Keeps features in the model, without a penalty; they are named as for --infer
    #[arg(long, value_name = "FEATURE,...", value_parser = names, display_order = 0)]
    adjust: Vec<Names>,
    #[command(flatten)]
    pub reading: ReadingArgs,
    /// Leaves columns out; PARTY:COLUMN does so at one party only
    #[arg(long, value_name = "COLUMN,...", value_parser = names, help_heading = "Reading")]
    exclude: Vec<Names>,
    /// Takes number-coded columns as categories
    #[arg(long, value_name = "COLUMN,...", value_parser = names, help_heading = "Reading")]
    categorical: Vec<Names>,
    /// The category that a text column's others are compared with [default: the commonest, or no]
    #[arg(long, value_name = "COLUMN=LEVEL,...", value_parser = references, help_heading = "Reading")]
    reference: Vec<References>,
    /// Takes columns as measurements, although they look like codes, IDs or dates
    #[arg(long, value_name = "COLUMN,...", value_parser = names, help_heading = "Reading")]
    numeric: Vec<Names>,
    /// Fits the columns that match a pattern, such as mri='vol_*', as a party of their own
    #[arg(long, value_name = "NAME=PATTERN,...", value_parser = blocks, help_heading = "Reading")]
    block: Vec<Blocks>,
    #[command(flatten)]
    method: MethodArgs,
    /// Adds confidence intervals and tests for features, text columns, parties or patterns such as 'vol_*';
    /// PARTY:FEATURE where a name is ambiguous
    #[arg(long, value_name = "all|FEATURE,...", value_parser = names, help_heading = "Intervals")]
    infer: Vec<Names>,
    /// Adds one joint test that a party, a text column or a list of features has no effect; repeat it for more
    #[arg(long, value_name = "GROUP", value_parser = names, help_heading = "Intervals")]
    test: Vec<Names>,
    /// The intervals' coverage
    #[arg(
        long,
        value_name = "LEVEL",
        default_value_t = 0.95,
        requires = "infer",
        help_heading = "Intervals"
    )]
    pub confidence: f64,
    /// Perturbs records once, by SIGMA standard deviations; PARTY=SIGMA gives one party its own level
    #[arg(long, value_name = "[PARTY=]SIGMA", value_parser = noise_level, help_heading = "Noise")]
    noise: Vec<(Option<String>, f64)>,
    #[command(flatten)]
    keys: KeyArgs,
    /// Uses exact values within each party. More accurate under heavy noise, but a peer that departs from the
    /// protocol can then read off an individual's row
    #[arg(long, help_heading = "Noise")]
    exact_within: bool,
    /// Lets events and their times, which no noise hides, leave exact while the features have noise
    #[arg(long, help_heading = "Noise")]
    exact_events: bool,
    #[cfg(feature = "cli")]
    #[command(flatten)]
    pub devices: DeviceArgs,
}

#[derive(Args, Debug)]
pub(crate) struct KeyArgs {
    /// The folder of the parties' secret keys [default: alb/noise-keys in your state folder]
    #[arg(long, value_name = "DIR", help_heading = "Noise")]
    noise_keys: Option<PathBuf>,
    /// Lets cells that have left a party before leave again under new noise, which a peer can average with the old
    #[arg(long, help_heading = "Noise")]
    further_release: bool,
}

#[derive(Args, Debug)]
struct MethodArgs {
    /// How the coefficients are estimated
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = estimator_parser(), help_heading = "Method")]
    estimator: Estimator,
    /// Fixes the penalty on standardized features; for refined, its level
    #[arg(long, value_name = "L", help_heading = "Method")]
    lambda: Option<f64>,
    /// Fixes discom's weight on within-party covariances
    #[arg(long, value_name = "A", help_heading = "Method")]
    alpha1: Option<f64>,
    /// Fixes discom's weight on cross-party covariances
    #[arg(long, value_name = "B", help_heading = "Method")]
    alpha2: Option<f64>,
    /// Makes mean-fill or complete-case try all of N penalties [default with --penalty-ratio: 100]
    #[arg(long, value_name = "N", help_heading = "Method")]
    penalties: Option<usize>,
    /// The last of those penalties over the first [default with --penalties: 0.01]
    #[arg(long, value_name = "R", help_heading = "Method")]
    penalty_ratio: Option<f64>,
    /// The number of validation folds
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT.folds, help_heading = "Method")]
    folds: usize,
    /// How far from optimal a fit may be, in standard deviations of the response
    #[arg(long, value_name = "T", default_value_t = Options::DEFAULT.tolerance, help_heading = "Method")]
    tol: f64,
    /// Decides the folds; it has no bearing on noise
    #[arg(long, value_name = "S", default_value_t = Options::DEFAULT.seed, help_heading = "Method")]
    seed: u64,
}

#[derive(Args, Debug)]
#[command(after_help = PREDICT_EXAMPLES)]
pub(crate) struct PredictArgs {
    /// The folder that `fit` wrote
    #[arg(value_name = "DIR")]
    pub model: PathBuf,
    /// One file for each party that has data, with the same stem as in the fit
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The CSV file for the predictions
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    #[command(flatten)]
    pub extras: ExtraArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub keys: KeyArgs,
}

#[derive(Args, Debug)]
pub(crate) struct ExtraArgs {
    /// Adds low and high: a 95% interval for a numeric response, or else for the true probability or log hazard
    #[arg(long)]
    pub interval: bool,
    /// For a Cox model, adds the probability of no event up to each of these times
    #[arg(long, value_name = "TIME,...", value_delimiter = ',', allow_negative_numbers = true)]
    pub at: Vec<f64>,
}

impl ExtraArgs {
    /// Refuses what the model cannot give, before anything is sent.
    pub fn check(&self, part: &Part) -> Result<(), Error> {
        check_times(part.common.family(), &self.at)?;
        check_intervals(part.common.has_forecast(), self.interval)
    }

    pub fn add_to(&self, predictions: Predictions) -> Result<Predictions, Error> {
        predictions.at(&self.at)?.with_intervals(self.interval)
    }
}

fn noise_level(text: &str) -> Result<(Option<String>, f64), String> {
    let (party, level) =
        text.rsplit_once('=').map_or((None, text), |(party, level)| (Some(party.into()), level));
    Ok((party, level.parse().map_err(|_| "expected a number, such as 0.5 or mri=0.5")?))
}

impl KeyArgs {
    /// The settings of the noise, but for its levels.
    pub fn noise(&self) -> Noise {
        let keys = self.noise_keys.clone().map_or(Keys::StateFolder, Keys::Folder);
        Noise { keys, further_release: self.further_release, ..Noise::default() }
    }
}

impl JobArgs {
    pub fn read_options(&self) -> ReadOptions {
        let parties: Vec<_> = self.files.iter().map(|file| party_name(file)).collect();
        ReadOptions {
            response: self.response.clone(),
            event: self.event.clone(),
            exclude: self.exclude.concat(),
            categorical: self.categorical.concat(),
            references: self.reference.concat(),
            numeric: self.numeric.concat(),
            blocks: self.block.concat(),
            ..self.reading.options(&parties)
        }
    }

    fn options(&self) -> Options {
        let MethodArgs { estimator, lambda, alpha1, alpha2, penalties, penalty_ratio, folds, tol, seed } =
            self.method;
        let grid = (penalties.is_some() || penalty_ratio.is_some()).then(|| Grid {
            count: penalties.unwrap_or(DEFAULT_GRID.count),
            ratio: penalty_ratio.unwrap_or(DEFAULT_GRID.ratio),
        });
        let exact_within = self.exact_within;
        Options {
            estimator,
            lambda,
            alpha1,
            alpha2,
            grid,
            folds,
            tolerance: tol,
            seed,
            exact_within,
            ..Options::DEFAULT
        }
    }

    /// The level of a `--noise` that names no party.
    pub fn noise_for_all(&self) -> Option<f64> {
        self.noise.iter().find_map(|(party, level)| party.is_none().then_some(*level))
    }

    pub fn settings(&self, threads: Option<usize>) -> Result<Settings, Error> {
        let mut noise = Noise { exact_events: self.exact_events, ..self.keys.noise() };
        for (index, (party, level)) in self.noise.iter().enumerate() {
            if self.noise[..index].iter().any(|(other, _)| other == party) {
                let whom = party.as_ref().map_or("all parties".into(), |party| format!("party '{party}'"));
                return Err(Error::Usage(format!("`noise` is given twice for {whom}")));
            }
            match party {
                Some(party) => drop(noise.by_party.insert(party.clone(), *level)),
                None => noise.level = *level,
            }
        }
        let infer = match &self.infer.concat()[..] {
            [] => Infer::None,
            [only] if only == "all" => Infer::All,
            names => Infer::Features(names.into()),
        };
        Ok(Settings {
            options: self.options(),
            family: self.family.or(self.event.as_ref().map(|_| Family::Cox)),
            event_value: self.event_value.clone(),
            infer,
            adjust: self.adjust.concat(),
            tests: self.test.clone(),
            confidence: self.confidence,
            noise,
            threads,
            ..Settings::default()
        })
    }
}
