//! The command line of `alb` and `alb-mpi`, which differ only in the [`Runner`] that they hand it.

mod args;
mod commands;
mod example;
mod progress;
mod screen;

use crate::{
    Error,
    runner::{Runner, Threads, guard, keep_panics_quiet},
    simulate::SimulateArgs,
};
use args::{CheckArgs, FitArgs, PredictArgs};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::{env, ffi::OsString, path::PathBuf, process::ExitCode, thread, time::Duration};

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
    /// Prints only warnings and errors
    #[arg(long, short, global = true, help_heading = "Running")]
    quiet: bool,
    /// The threads that alb runs the parties on [default: one each, and more teams where cores are idle]
    #[arg(long, value_name = "N", global = true, help_heading = "Running")]
    threads: Option<usize>,
    /// Ends the job when a rank or a device gives no sign of life for this long; a busy one keeps giving them
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, global = true, help_heading = "Running")]
    timeout: Duration,
    /// The command line, for the record.
    #[arg(skip)]
    words: Vec<String>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Fits the model, and writes its coefficients, a report and a model to predict from
    Fit(FitArgs),
    /// Shows what a fit would use, without fitting
    Check(CheckArgs),
    /// Predicts the response from a saved model, for individuals with any of the blocks
    Predict(PredictArgs),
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
    Study(crate::study::StudyArgs),
    /// Prints a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds between 0.1 and 10000000")
}

impl Cli {
    /// Parses the words of a command line of the program `name`. A request for help is an error too.
    pub fn new(
        name: &'static str,
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Self, clap::Error> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let cli = Self::from_arg_matches(&Self::command().name(name).try_get_matches_from(&words)?)?;
        let arguments = words.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
        Ok(Self { words: [name.into()].into_iter().chain(arguments).collect(), ..cli })
    }

    /// How long a process may be silent.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Runs the command, as one process of a job.
    pub fn run(&self, runner: &impl Runner) -> Result<(), Error> {
        self.agree(runner)?;
        match &self.command {
            Command::Fit(args) => commands::fit(self, args, runner),
            Command::Check(args) => commands::check(self, &args.study, runner),
            Command::Predict(args) => commands::predict(self, args, runner),
            Command::Study(args) => {
                let finished = |design: &str| {
                    if !self.quiet {
                        screen::say(&format!("finished {design}"));
                    }
                };
                let tables = args.run(runner, self.threads, finished)?;
                tables
                    .map_or(Ok(()), |tables| screen::print(tables.markdown.as_bytes()).and(tables.verdict()))
            }
            _ if runner.process() > 0 => Ok(()),
            Command::Example { out } => self.list(&example::write(out)?),
            Command::Simulate(args) => self.list(&args.run()?),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Self::command(), &self.words[0], &mut script);
                screen::print(&script)
            }
        }
    }

    fn list(&self, files: &[PathBuf]) -> Result<(), Error> {
        self.show(&files.iter().map(|file| format!("{}\n", file.display())).collect::<String>())
    }

    fn show(&self, text: &str) -> Result<(), Error> {
        if self.quiet { Ok(()) } else { screen::print(screen::harmless(text).as_bytes()) }
    }

    /// Refuses processes of another version, or with other options. Paths and noise levels are each one's own.
    fn agree(&self, runner: &impl Runner) -> Result<(), Error> {
        let study =
            |command, args: &args::StudyArgs| (command, commands::party_names(&args.files), args.terms());
        let (command, parties, options) = match &self.command {
            Command::Fit(args) => study("fit", &args.study),
            Command::Check(args) => study("check", &args.study),
            Command::Predict(args) => ("predict", commands::party_names(&args.files), Vec::new()),
            other => ("other", Vec::new(), vec![("the command", format!("{other:?}"))]),
        };
        let job = [
            (
                "the version of alb",
                format!("{} (wire {})", env!("CARGO_PKG_VERSION"), alb_core::WIRE_VERSION),
            ),
            ("the command", command.into()),
            ("the list of parties", parties.join(" ")),
        ];
        // Every release must be able to read this, so it stays a list of pairs of text.
        let own: Vec<_> =
            job.into_iter().chain(options).map(|(name, value)| (name.to_owned(), value)).collect();
        let who = |process: usize| match parties.get(process % parties.len().max(1)) {
            Some(party) => format!("party '{party}' (rank {process})"),
            None => format!("rank {process}"),
        };
        for (process, other) in runner.gather(vec![own.clone()])?.into_iter().flatten().enumerate() {
            if let Some(((name, ours), (_, theirs))) =
                own.iter().zip(&other).find(|(ours, theirs)| ours != theirs)
            {
                let (them, us) = (who(process), who(0));
                return Err(Error::Usage(format!(
                    "{name} differs: {them} has '{theirs}', and {us} has '{ours}'"
                )));
            }
        }
        runner.broadcast((runner.process() == 0).then_some(()))
    }
}

/// This process's rank and the number of ranks, if an MPI launcher started it.
pub fn launched() -> Option<(usize, usize)> {
    let number = |name| env::var(name).ok()?.parse().ok();
    [("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE")]
        .into_iter()
        .find_map(|(rank, size)| number(rank).zip(number(size)))
}

/// Prints a command's one error message.
pub fn report(message: &str) {
    screen::say(&format!("error: {message}"));
}

/// Runs `alb`.
pub fn main() -> ExitCode {
    let cli = Cli::new("alb", env::args_os()).unwrap_or_else(|error| error.exit());
    keep_panics_quiet();
    let outcome = match launched() {
        Some((rank, ranks @ 2..)) => {
            // Most launchers end the job when rank 0 fails, and then the message is printed once.
            thread::sleep(Duration::from_secs(if rank == 0 { 0 } else { 3 }));
            Err(Error::Usage(format!(
                "alb runs every party in one process, and would do the same work {ranks} times: start alb-mpi instead"
            )))
        }
        _ => guard("alb", || cli.run(&Threads { limit: cli.threads })).flatten(),
    };
    outcome.map_or_else(
        |error| {
            report(&error.to_string());
            error.status().into()
        },
        |()| ExitCode::SUCCESS,
    )
}
