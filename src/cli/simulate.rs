//! The options of `simulate`.

use crate::study::simulate::design::Design;
use crate::study::simulate::error::SimulateError;
use crate::study::simulate::files::write;
use crate::study::simulate::knobs::Knobs;
use crate::study::simulate::population::Population;
use crate::study::simulate::preset::Preset;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  alb simulate pairs --out data --seed 1
  alb fit data/*.csv --response y --out results

  alb simulate factor --rows 5000 --features 9000 --out big
  alb simulate pairs --patterns 1100=80,0110=80,0011=80,1001=80 --binary 0.5 --out ring
  alb simulate by-response --family cox --event-rate 0.05 --out rare";

/// The arguments of `alb simulate`.
#[derive(clap::Args, Clone, Debug)]
#[command(after_help = EXAMPLES)]
pub struct SimulateArgs {
    /// The design to start from
    #[arg(value_parser = Preset::parser())]
    pub design: Preset,
    /// The folder for party1.csv, party2.csv, ... and truth/coefficients.csv
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Decides the draw; the true coefficients depend on it only in spectra
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Changes to the design.
    #[command(flatten)]
    pub knobs: Knobs,
}

impl SimulateArgs {
    /// Writes the draw, and returns the parties' files.
    pub fn run(&self) -> Result<Vec<PathBuf>, SimulateError> {
        write(&Population::for_draw(Design::new(self.design, &self.knobs)?, self.seed), self.seed, &self.out)
    }
}
