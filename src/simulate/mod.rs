//! Simulated studies whose true coefficients are known.
//!
//! ```
//! use alb::simulate::{Design, Knobs, Population, Preset};
//!
//! let knobs = Knobs { rows: Some(90), features: Some(60), ..Knobs::default() };
//! let population = Population::new(Design::new(Preset::Pairs, &knobs)?);
//! let blocks = population.draw(1);
//! assert_eq!((blocks.len(), blocks[0].ids.len(), blocks[0].features.len()), (3, 60, 20));
//! assert_eq!(population.excess_risk(population.coefficients()), 0.0);
//! # Ok::<(), alb::simulate::SimulateError>(())
//! ```

mod design;
mod features;
mod files;
mod population;
#[cfg(test)]
mod tests;

pub use design::{Design, Knobs, Pattern, Preset, Signal, Structure, complete_and_pairs};
pub use files::write;
pub(crate) use population::stream;
pub use population::{Block, Population};

use std::path::PathBuf;

/// Why nothing was simulated.
#[derive(Debug, thiserror::Error)]
pub enum SimulateError {
    /// The settings make no design.
    #[error("{0}")]
    Design(String),
    /// A file is in the way.
    #[error("{0} exists and is not from an earlier simulation: move it, or choose another folder")]
    Occupied(PathBuf),
    /// Writing failed.
    #[error("cannot write to {path}: {source}")]
    Write {
        /// Where the output was to go.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },
}

impl From<SimulateError> for crate::Error {
    fn from(error: SimulateError) -> Self {
        match error {
            SimulateError::Write { path, source } => Self::Io { action: "write to", path, source },
            refusal => Self::Usage(refusal.to_string()),
        }
    }
}

const EXAMPLES: &str = "\
Examples:
  alb simulate pairs --out data --seed 1
  alb fit data/*.csv --response y --out results

  alb simulate factor --rows 5000 --features 9000 --out big
  alb simulate pairs --patterns 1100=80,0110=80,0011=80,1001=80 --binary 0.5 --out ring";

/// The arguments of `alb simulate`.
#[derive(clap::Args, Clone, Debug)]
#[command(after_help = EXAMPLES)]
pub struct SimulateArgs {
    /// The design to start from
    pub design: Preset,
    /// The folder for party1.csv, party2.csv, ... and truth/coefficients.csv
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Decides the draw; the true coefficients do not depend on it
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Changes to the design.
    #[command(flatten)]
    pub knobs: Knobs,
}

impl SimulateArgs {
    /// Writes the draw, and returns the parties' files.
    pub fn run(&self) -> Result<Vec<PathBuf>, SimulateError> {
        write(&Population::new(Design::new(self.design, &self.knobs)?), self.seed, &self.out)
    }
}
