//! The commands, and the `alb` program.

use super::running::Running;
use super::simulate::SimulateArgs;
use super::site_args::{self, RelayArgs, SiteCommand};
use super::store::{Disk, Store};
use super::voice::{Audience, Voice};
use super::{commands, example, launcher, screen, site};
use crate::flags::args::{CheckArgs, FitArgs, JobArgs, PredictArgs};
use crate::job::agreement;
use crate::study::plan::StudyArgs;
use crate::transport::drive::{guard, keep_panics_quiet};
use crate::transport::runner::Runner;
use crate::transport::threads::Threads;
use crate::types::control::Control;
use crate::types::error::Error;
use crate::types::names::printable;
use crate::types::wording::respell;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::{env, ffi::OsString, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

const EXAMPLES: &str = "\
Examples:
  alb example --out example
  alb check example/*.csv --response cognition
  alb fit example/*.csv --response cognition --infer all --out results
  alb predict results example/csf.csv example/mri.csv --out predictions.csv

Exit status: 0 done, 2 bad usage or input, 1 any other failure.";

/// Sparse linear regression, with confidence intervals, across parties that cannot pool their records
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    running: Running,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Fits the model, and writes its coefficients, a report and a model to predict from
    Fit(FitArgs),
    /// Shows what a fit would use, without fitting
    Check(CheckArgs),
    /// Predicts the response from a saved model, for individuals with any of the blocks
    Predict(PredictArgs),
    /// Runs one party on its own machine, with others that may not see its file
    #[command(subcommand, after_help = site_args::EXAMPLES)]
    Site(SiteCommand),
    /// Forwards ciphertext between sites that can only connect outwards, until it is stopped
    Relay(RelayArgs),
    /// Writes a small simulated memory study to try the other commands on
    #[command(after_help = example::HELP)]
    Example {
        /// The folder for csf.csv, mri.csv and pet.csv
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Writes a simulated study whose true coefficients are known
    Simulate(SimulateArgs),
    /// Fits many draws of simulated designs, and tabulates error, coverage and width
    Study(StudyArgs),
    /// Prints a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Cli {
    /// Parses the words of a command line of the program `name`. A request for help is an error too.
    pub fn new(
        name: &'static str,
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Self, clap::Error> {
        super::allocator::spare_address_space();
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let mut cli = Self::parse_words(name, &words)?;
        let arguments = words.iter().skip(1).map(|word| printable(&word.to_string_lossy()));
        cli.running.words = [name.into()].into_iter().chain(arguments).collect();
        cli.running.voice = Voice::terminal(cli.running.quiet);
        Ok(cli)
    }

    pub(crate) fn parse_words(
        name: &'static str,
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        Self::from_arg_matches(&Self::command().name(name).try_get_matches_from(words)?)
    }

    /// Runs the command on threads, for another audience than the terminal.
    pub(crate) fn run_for(
        mut self,
        audience: Arc<dyn Audience>,
        control: Control,
        store: &impl Store,
    ) -> Result<(), Error> {
        (self.running.voice, self.running.control) = (Voice { audience, quiet: self.running.quiet }, control);
        self.run_with(&Threads { limit: self.running.threads }, store)
    }

    /// How long a process may be silent.
    pub fn timeout(&self) -> Duration {
        self.running.timeout
    }

    /// Runs the command, as one process of a job.
    pub fn run(&self, runner: &impl Runner) -> Result<(), Error> {
        self.run_with(runner, &Disk)
    }

    fn run_with(&self, runner: &impl Runner, store: &impl Store) -> Result<(), Error> {
        self.agree(runner)?;
        match &self.command {
            Command::Fit(args) => commands::fit(&self.running, args, runner, store),
            Command::Check(args) => commands::check(&self.running, &args.job, runner, store),
            Command::Predict(args) => commands::predict(&self.running, args, runner, store),
            Command::Study(args) => {
                let finished = |design: &str| self.running.voice.remark(format!("finished {design}"));
                let tables = args.run(runner, self.running.threads, finished)?;
                tables
                    .map_or(Ok(()), |tables| screen::print(tables.markdown.as_bytes()).and(tables.verdict()))
            }
            _ if runner.process() > 0 => Ok(()),
            Command::Site(command) => site::run(&self.running, command, store),
            Command::Relay(args) => site::relay(&self.running, args),
            Command::Example { out } => self.list(&example::write(out)?),
            Command::Simulate(args) => self.list(&args.run()?),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Self::command(), &self.running.words[0], &mut script);
                screen::print(&script)
            }
        }
    }

    /// The size of a team, if `alb-mpi` would share this command's work among its ranks.
    fn shared_among(&self) -> Option<usize> {
        match &self.command {
            _ if self.running.alone => None,
            Command::Fit(FitArgs { job, .. }) | Command::Check(CheckArgs { job, .. }) => {
                Some(job.files.len())
            }
            Command::Predict(args) => Some(args.files.len()),
            Command::Study(_) => Some(1),
            _ => None,
        }
    }

    fn list(&self, files: &[PathBuf]) -> Result<(), Error> {
        self.running.voice.show(&files.iter().map(|file| format!("{}\n", file.display())).collect::<String>())
    }

    /// Refuses processes of another version, or with other options. Paths and noise levels are each one's own.
    fn agree(&self, runner: &impl Runner) -> Result<(), Error> {
        let job = |command, args: &JobArgs| {
            let terms = [args.read_options().terms(), args.settings(None)?.terms()].concat();
            Ok::<_, Error>((command, commands::party_names(&args.files), terms))
        };
        let (command, parties, options) = match &self.command {
            Command::Fit(args) => job("fit", &args.job)?,
            Command::Check(args) => job("check", &args.job)?,
            Command::Predict(args) => ("predict", commands::party_names(&args.files), Vec::new()),
            other => ("other", Vec::new(), vec![("the command", format!("{other:?}"))]),
        };
        let terms = [("the command", command.into()), ("the list of parties", parties.join(" "))];
        agreement::require_same(runner, &parties, terms.into_iter().chain(options).collect())
    }
}

/// Prints a command's one error message, with options as flags.
pub fn print_error(message: &str) {
    screen::say(&format!("error: {}", respell(message, screen::flag)));
}

/// Runs `alb`.
pub fn main() -> ExitCode {
    run(env::args_os()).into()
}

/// Runs `alb` with the words of a command line, and returns its exit status.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::new("alb", words).unwrap_or_else(|error| error.exit());
    keep_panics_quiet();
    let run = || {
        cli.shared_among().map_or(Ok(()), launcher::refuse_repeats)?;
        cli.run(&Threads { limit: cli.running.threads })
    };
    let outcome = guard("alb", run).flatten();
    outcome.map_or_else(
        |error| {
            print_error(&error.to_string());
            error.status()
        },
        |()| 0,
    )
}
