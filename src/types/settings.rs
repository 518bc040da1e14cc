//! What the user chooses about a fit.

use super::control::Control;
use super::error::Error;
use super::names::{estimator_name, family_name, suggestion};
use super::wording::AgreedTerm;
use alb_core::{Family, MAX_NOISE, NoiseKey, Options, Term};
use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

const MAX_THREADS: usize = 4096;

/// The settings of a fit. The default tunes itself, computes no intervals and adds no noise.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The estimator and its tuning.
    pub options: Options,
    /// The kind of model. `None` is Cox's for times with events, logistic for a response with two values, and
    /// otherwise linear. The fit copies it into `options`, where a family other than the default counts as given here.
    pub family: Option<Family>,
    /// The value of the response, or of the event column, that is the event. `None` goes by convention, and refuses
    /// values that leave it unclear.
    pub event_value: Option<String>,
    /// The features that get a confidence interval.
    pub infer: Infer,
    /// The features that are always in the model, without a penalty. They are named as in [`Infer::Features`].
    pub adjust: Vec<String>,
    /// The groups of features that each get one joint test, named in the same way.
    pub tests: Vec<Vec<String>>,
    /// The intervals' coverage, between 0 and 1.
    pub confidence: f64,
    /// Whether a tuned fit is [assessed](crate::Assessment), as it is by default. Without that it has no prediction
    /// intervals, and no block stands in for an absent one. The coefficients are the same.
    pub assess: bool,
    /// The one-time noise that parties add to their records.
    pub noise: Noise,
    /// The threads that the fit runs on. `None` gives each party one, and adds teams where cores are idle.
    /// With `Some(1)` the parties take turns on the calling thread. The results are the same.
    pub threads: Option<usize>,
    /// Watches the fit, and can cancel it.
    pub control: Control,
}

/// The features that get a confidence interval.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Infer {
    /// None of them.
    #[default]
    None,
    /// All of them.
    All,
    /// Those named. A name is that of a feature, a text column or a party, or a pattern in which `*` stands for any
    /// text and `?` for one letter. After `PARTY:` it applies at that party only.
    Features(Vec<String>),
}

/// One-time noise, as a multiple of each column's standard deviation.
#[derive(Clone, Debug, Default)]
pub struct Noise {
    /// The level of every party that has none of its own.
    pub level: f64,
    /// Parties' own levels, by name.
    pub by_party: BTreeMap<String, f64>,
    /// Where the parties' secret keys are.
    pub keys: Keys,
    /// Lets cells that have left a party before leave it again under new noise, which a peer can average with the
    /// old. Without this, a run that would do so is refused.
    pub further_release: bool,
    /// Lets events and their times, which no noise hides, leave their holders exact. Without this, a logistic or Cox
    /// fit with noise is refused.
    pub exact_events: bool,
}

impl Noise {
    pub(crate) fn level_of(&self, party: &str) -> f64 {
        self.by_party.get(party).copied().unwrap_or(self.level)
    }
}

impl Default for Settings {
    fn default() -> Self {
        let (options, noise) = (Options::DEFAULT, Noise::default());
        Self {
            options,
            family: None,
            event_value: None,
            infer: Infer::None,
            adjust: Vec::new(),
            tests: Vec::new(),
            confidence: 0.95,
            assess: true,
            noise,
            threads: None,
            control: Control::default(),
        }
    }
}

impl Settings {
    pub(crate) fn asked_family(&self) -> Option<Family> {
        self.family.or(Some(self.options.family).filter(|&family| family != Family::Gaussian))
    }

    /// Whether the fit goes on to debias: for intervals, or for joint tests.
    pub(crate) fn debiases(&self) -> bool {
        self.infer != Infer::None || !self.tests.is_empty()
    }

    /// Every name that must mean some feature, after its option.
    pub(crate) fn feature_names(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let inferred = if let Infer::Features(names) = &self.infer { &names[..] } else { &[] };
        let lists = [("infer", inferred), ("adjust", &self.adjust)];
        let lists = lists.into_iter().chain(self.tests.iter().map(|group| ("test", &group[..])));
        lists.flat_map(|(option, names)| names.iter().map(move |name| (option, name)))
    }

    /// The settings that all processes of a job must share. Noise is each one's own.
    pub fn terms(&self) -> Vec<AgreedTerm> {
        let options = self.options.terms().map(|(name, term)| {
            let value = match term {
                Term::Estimator(estimator) => estimator_name(estimator).into(),
                // It may be left to the response.
                Term::Family(_) => self.asked_family().map_or("", family_name).into(),
                Term::Intervals(method) => format!("{method:?}"),
                Term::Number(number) => number.map(|number| number.to_string()).unwrap_or_default(),
                Term::Whole(number) => number.to_string(),
                Term::Switch(is_on) => is_on.to_string(),
            };
            (name, value)
        });
        let infer = match &self.infer {
            Infer::None => String::new(),
            Infer::All => "all".into(),
            Infer::Features(names) => names.join(","),
        };
        let own = [
            ("`event_value`", self.event_value.clone().unwrap_or_default()),
            ("`infer`", infer),
            ("`adjust`", self.adjust.join(",")),
            ("`test`", self.tests.iter().map(|group| group.join(",")).collect::<Vec<_>>().join("; ")),
            ("`confidence`", self.confidence.to_string()),
        ];
        options.into_iter().chain(own).collect()
    }

    /// Refuses what is wrong whatever the data hold.
    pub(crate) fn check(&self, parties: &[String]) -> Result<(), Error> {
        let options = Options { family: self.asked_family().unwrap_or_default(), ..self.options };
        options.check().map_err(|cause| Error::Fit { cause, parties: Vec::new() })?;
        let mut levels = self.noise.by_party.values().chain([&self.noise.level]);
        let problem = if !(self.confidence > 0.0 && self.confidence < 1.0) {
            format!("the confidence is {}, but must be between 0 and 1, such as 0.95", self.confidence)
        } else if let Some(level) = levels.find(|level| !(0.0..=MAX_NOISE).contains(*level)) {
            format!("the noise level is {level}, but must be between 0 and {MAX_NOISE}")
        } else if let Some(name) = self.noise.by_party.keys().find(|name| !parties.contains(name)) {
            let hint = suggestion(name, parties.iter().map(String::as_str));
            format!("a noise level is given for '{name}', but there is no such party{hint}")
        } else if self.tests.iter().any(Vec::is_empty) {
            "`test`: a group needs at least one name".into()
        } else if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            format!("the number of threads is {threads}, but must be between 1 and {MAX_THREADS}")
        } else {
            return Ok(());
        };
        Err(Error::Usage(problem))
    }
}

/// Where the parties' secret noise keys are. Only parties that add noise need one.
#[derive(Clone, Default)]
pub enum Keys {
    /// In `alb/noise-keys` under the user's state folder, made on first use.
    #[default]
    StateFolder,
    /// In this folder, made on first use.
    Folder(PathBuf),
    /// In the folder of a site's identity: one key, whatever the site is called.
    Site(PathBuf),
    /// Held by the caller, by party. No record is kept, so a column in which any row changes, comes or goes gets new
    /// noise, unnoticed. This is for simulations and for data that never change.
    Given(BTreeMap<String, NoiseKey>),
}

impl fmt::Debug for Keys {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StateFolder => out.write_str("StateFolder"),
            Self::Folder(folder) => out.debug_tuple("Folder").field(folder).finish(),
            Self::Site(folder) => out.debug_tuple("Site").field(folder).finish(),
            Self::Given(keys) => out.debug_tuple("Given").field(&keys.keys()).finish(),
        }
    }
}

impl Keys {
    /// The folder, if the user chose one.
    pub(crate) fn chosen_folder(&self) -> Option<&Path> {
        if let Self::Folder(folder) | Self::Site(folder) = self { Some(folder) } else { None }
    }
}
