//! The options of `site` and `relay`.

use super::running::seconds;
use crate::flags::args::ExtraArgs;
use crate::site::options;
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand, parser::ValueSource};
use std::{path::PathBuf, time::Duration};

pub(super) const EXAMPLES: &str = "\
Examples:
  alb site key identity
  alb site check mri.csv --study study.toml --identity identity --noise 0.5
  alb site fit mri.csv --study study.toml --identity identity --noise 0.5 --out results
  alb site predict results new.csv --study study.toml --identity identity --noise 0.5 --out predictions.csv

The study file, which is the same at all sites:
  relay = \"wss://relay.example.org\"   # not needed where the sites have addresses
  publish = \"all\"                     # default \"own\": a site gets only its own features' results
  [fit]                               # options of `alb fit`, by their flags' names
  response = \"cognition\"
  [sites]
  csf = { key = \"ed25519:...\" }
  mri = { key = \"ed25519:...\", address = \"mri.example.org:7000\" }";

#[derive(Debug, Subcommand)]
pub(super) enum SiteCommand {
    /// Makes or finds this site's identity, and prints its public key for the study file
    Key {
        /// The folder for its secret key
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Matches IDs with the other sites, and shows what a fit would send, without sending any value
    Check {
        /// This site's data
        file: PathBuf,
        /// Accepted so that `check` can stand in for `fit`. Nothing is written there
        #[arg(long, value_name = "DIR", hide = true)]
        out: Option<PathBuf>,
        #[command(flatten)]
        site: SiteArgs,
    },
    /// Fits with the other sites, and writes this site's results, report and part of the model
    Fit {
        /// This site's data
        file: PathBuf,
        /// The folder for the results and the model
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        site: SiteArgs,
    },
    /// Predicts for this site's individuals, with the blocks that the other sites have of them
    Predict {
        /// The folder that `site fit` wrote
        #[arg(value_name = "DIR")]
        model: PathBuf,
        /// This site's new data
        file: PathBuf,
        /// The CSV file for the predictions
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        extras: ExtraArgs,
        #[command(flatten)]
        site: SiteArgs,
    },
}

#[derive(Args, Debug)]
pub(super) struct SiteArgs {
    /// The study file that all sites have agreed on
    #[arg(long, value_name = "FILE")]
    pub study: PathBuf,
    /// The folder that `site key` made
    #[arg(long, value_name = "DIR")]
    pub identity: PathBuf,
    /// Perturbs this site's records once, by SIGMA standard deviations. It must be given, even if 0
    #[arg(long, value_name = "SIGMA", allow_negative_numbers = true, help_heading = "Noise")]
    pub noise: Option<f64>,
    /// The folder for the records of what left this site [default: records, in the identity's folder]
    #[arg(long, value_name = "DIR")]
    pub records: Option<PathBuf>,
    /// How long to wait for the other sites to start [default: --timeout if that is given, or else an hour]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Links")]
    pub wait: Option<Duration>,
    /// Where to listen [default: at the port of this site's address in the study file]
    #[arg(long, value_name = "HOST:PORT", help_heading = "Links")]
    pub listen: Option<String>,
    /// An HTTP proxy for outgoing connections [default: as HTTPS_PROXY, HTTP_PROXY and NO_PROXY say]
    #[arg(long, value_name = "URL", help_heading = "Links")]
    pub proxy: Option<String>,
    #[command(flatten)]
    pub own: OwnOptions,
}

#[derive(Args, Debug)]
pub(super) struct RelayArgs {
    /// Where to listen, such as 0.0.0.0:8443
    #[arg(long, value_name = "HOST:PORT")]
    pub listen: String,
    /// The study file, whose keys are the only ones served
    #[arg(long, value_name = "FILE")]
    pub study: PathBuf,
}

/// The options of `fit` that are a site's own business, as they were typed.
#[derive(Debug)]
pub(super) struct OwnOptions {
    pub choices: Vec<(String, Option<String>)>,
    /// Whether `--timeout` was typed.
    pub has_timeout: bool,
}

impl Args for OwnOptions {
    fn augment_args(command: Command) -> Command {
        command.args(options::for_owner())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OwnOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_typed = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let mut choices = Vec::new();
        for arg in options::for_owner().iter().filter(|arg| is_typed(arg.get_id().as_str())) {
            for value in matches.get_raw(arg.get_id().as_str()).into_iter().flatten() {
                let value =
                    value.to_str().ok_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidUtf8))?;
                let value = arg.get_action().takes_values().then(|| value.into());
                choices.extend(arg.get_long().map(|option| (option.into(), value)));
            }
        }
        Ok(Self { choices, has_timeout: is_typed("timeout") })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
