//! Shares out the draws of a study, and gathers what they found.

use super::plan::{Arm, Method, StudyArgs, Variant};
use super::recovery::Recovery;
use super::replicate::{Questions, Scores, Truth};
use super::simulate::design::Design;
use super::simulate::knobs::Family;
use super::simulate::population::Population;
use super::tables;
use super::tables::Findings;
use crate::transport::runner::Runner;
use crate::types::error::Error;
use crate::types::settings::Settings;
use rayon::prelude::*;
use serde::Serialize;
use std::{fs::OpenOptions, path::Path};

/// What a study found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tables {
    /// The tables, in Markdown.
    pub markdown: String,
    /// The number of fits that broke down. Refusals of the data and fits that did not converge are only tabulated.
    pub failures: usize,
}

impl Tables {
    /// An error if any fit broke down, since the tables then rest on the other draws only.
    pub fn verdict(&self) -> Result<(), Error> {
        match self.failures {
            0 => Ok(()),
            count => Err(Error::Failed(format!("{count} of the fits failed, and the tables leave them out"))),
        }
    }
}

/// What a row of the CSV file is about. Its scores follow.
#[derive(Serialize)]
struct Subject<'a> {
    design: &'a str,
    method: Method,
    noise: f64,
    variant: Variant,
    seed: u64,
}

impl StudyArgs {
    /// Shares out the draws among the runner's processes and their threads. Process 0 writes the CSV file, tells
    /// `finished` each design's label, and gets the tables. They do not depend on who did which draw.
    pub fn run(
        &self,
        runner: &impl Runner,
        threads: Option<usize>,
        finished: impl Fn(&str),
    ) -> Result<Option<Tables>, Error> {
        Settings { threads, ..Settings::default() }.check(&[])?;
        let (designs, arms) = (self.designs()?, self.arms()?);
        if let Some(path) = self.csv.as_ref().filter(|_| runner.process() == 0) {
            OpenOptions::new().append(true).create(true).open(path).map_err(Error::io("write", path))?;
        }
        let every_core = 0;
        let threads = threads.unwrap_or(if runner.processes() > 1 { 1 } else { every_core });
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| Error::Failed(format!("cannot start threads: {error}")))?;

        let mut studied = Vec::new();
        for design in designs {
            if let Some(findings) = self.study(design, &arms, runner, &pool)? {
                finished(&findings.design);
                studied.push(findings);
            }
        }
        if runner.process() != 0 {
            return Ok(None);
        }
        if let Some(path) = &self.csv {
            self.write_csv(&studied, path).map_err(|error| Error::io("write", path)(error.into()))?;
        }
        let mut recoveries = Vec::new();
        if self.noise.iter().any(|&level| level > 0.0) {
            for &level in &self.noise {
                recoveries.push((level, Recovery::measure(level, self.seed)?));
            }
        }
        let scores = studied.iter().flat_map(|findings| &findings.arms).flat_map(|(_, draws)| draws);
        let failures = scores.filter(|scores| scores.failure.is_some()).count();
        Ok(Some(Tables { markdown: tables::markdown(&studied, &recoveries), failures }))
    }

    fn study(
        &self,
        design: Design,
        arms: &[Arm],
        runner: &impl Runner,
        pool: &rayon::ThreadPool,
    ) -> Result<Option<Findings>, Error> {
        let truth = Truth::new(Population::new(design));
        let own: Vec<u64> = (0..self.draws).skip(runner.process()).step_by(runner.processes()).collect();
        let asked = Questions { scope: self.scope(), groups: &self.test };
        let replicate = |&draw: &u64| (draw, truth.replicate(self.seed_of(draw), arms, asked));
        let done = pool.install(|| own.par_iter().with_max_len(1).map(replicate).collect());
        Ok(runner.gather::<(u64, Vec<Scores>)>(done)?.map(|mut draws| {
            draws.sort_by_key(|&(draw, _)| draw);
            let of_arm = |arm: usize| draws.iter().map(|(_, scores)| scores[arm].clone()).collect();
            Findings {
                design: truth.population.design().label().into(),
                active: truth.active(),
                groups: truth
                    .groups(&self.test)
                    .into_iter()
                    .map(|(group, names)| (group, names.len()))
                    .collect(),
                signal_variance: truth.population.signal_variance(),
                response_variance: (truth.population.design().family() == Family::Gaussian)
                    .then(|| truth.population.response_variance()),
                arms: arms.iter().enumerate().map(|(index, &arm)| (arm, of_arm(index))).collect(),
            }
        }))
    }

    fn write_csv(&self, studied: &[Findings], path: &Path) -> csv::Result<()> {
        let mut file = csv::Writer::from_path(path)?;
        for Findings { design, arms, .. } in studied {
            for &(Arm { method, noise, variant }, ref draws) in arms {
                for (draw, scores) in (0..).zip(draws) {
                    file.serialize((
                        Subject { design, method, noise, variant, seed: self.seed_of(draw) },
                        scores,
                    ))?;
                }
            }
        }
        Ok(file.flush()?)
    }
}
