//! A design's features, their true coefficients, and the features to try intervals on.

use super::chain::Chain;
use super::design::{Design, Holding};
use super::hard::{Pair, Spectra, Totals};
use super::knobs::{Family, Signal, Structure};
use super::law::Law;
use super::preset::Hard;
use super::random::{Stream, normal, shuffled};
use std::{ops::Range, sync::Arc};

/// The number of features in a group of probes.
const PROBES: usize = 9;

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub features: Arc<dyn Law>,
    pub coefficients: Vec<f64>,
    /// Of a numeric response.
    pub error_sd: f64,
}

/// The effects of one standard deviation of each feature.
fn effects(design: &Design, blocks: &[Range<usize>]) -> Vec<f64> {
    let mut effects = vec![0.0; design.widths.iter().sum()];
    match design.signal {
        Signal::None => {}
        Signal::Dense => {
            let mut rng = Stream::Coefficients.open(0);
            for feature in shuffled(effects.len(), &mut rng).into_iter().take(45) {
                effects[feature] = 0.25 * normal(&mut rng);
            }
        }
        Signal::Sparse | Signal::Partial => {
            let size = if design.family == Family::Cox { 0.35 } else { 0.5 };
            let with_effects = blocks.len() - usize::from(design.signal == Signal::Partial);
            for (party, block) in blocks.iter().enumerate().take(with_effects) {
                let role = party % 3;
                let active = match design.structure {
                    Structure::Within => [(0, size), (1, size), (2, size)],
                    _ => [(0, size), (2 + role, if role == 1 { -size } else { size }), (10 + 3 * role, size)],
                };
                for (index, effect) in active {
                    effects[block.start + index % block.len()] = effect;
                }
            }
        }
    }
    effects
}

/// The feature that is correlated with the first.
fn partner(hard: Hard, design: &Design) -> usize {
    if hard == Hard::ChangeWithin { 1 } else { design.widths[0] }
}

impl Model {
    pub fn new(design: &Design, blocks: &[Range<usize>], seed: u64) -> Self {
        match design.hard {
            None => Self::chain(design, blocks),
            Some(hard) => Self::hard(hard, design, seed),
        }
    }

    fn chain(design: &Design, blocks: &[Range<usize>]) -> Self {
        let features = Chain::new(design, &mut Stream::Loadings.open(0));
        let coefficient = |(feature, effect): (usize, f64)| match design.odds_ratio {
            Some(ratio) if effect != 0.0 && features.is_binary(feature) => libm::log(ratio).copysign(effect),
            _ => effect * design.response_scale / features.standard_deviation(feature),
        };
        let coefficients = effects(design, blocks).into_iter().enumerate().map(coefficient).collect();
        Self { features: Arc::new(features), coefficients, error_sd: design.response_scale * design.error_sd }
    }

    fn hard(hard: Hard, design: &Design, seed: u64) -> Self {
        let count = design.widths.iter().sum();
        let pair = Pair { other: partner(hard, design), correlation: design.correlation };
        let (mut effects, mut unexplained) = (vec![0.0; count], 0.0);
        let features: Arc<dyn Law> = match hard {
            Hard::EmptyCells => {
                effects[0] = 1.0;
                Arc::new(pair)
            }
            Hard::Change | Hard::ChangeWithin => {
                let per_sd_of_change = (2.0 - 2.0 * pair.correlation).sqrt().recip();
                (effects[0], effects[pair.other]) = (-per_sd_of_change, per_sd_of_change);
                Arc::new(pair)
            }
            Hard::Totals => {
                (effects[0], effects[1], effects[2 * count / 3]) = (0.3, 0.3, 0.5);
                Arc::new(Totals)
            }
            Hard::Spectra => {
                let spectra = Spectra::new(count, &mut Stream::Loadings.open(seed));
                (effects, unexplained) = spectra.calibration();
                Arc::new(spectra)
            }
        };
        Self {
            features,
            coefficients: effects.iter().map(|effect| effect * design.response_scale).collect(),
            error_sd: design.response_scale * (design.error_sd.powi(2) + unexplained).sqrt(),
        }
    }

    /// Active features, the nulls near them, and distant nulls.
    pub fn probes(&self, design: &Design) -> [Vec<usize>; 3] {
        match design.hard {
            Some(hard @ Hard::EmptyCells) => [vec![0], vec![partner(hard, design)], vec![]],
            Some(hard @ (Hard::Change | Hard::ChangeWithin)) => {
                [vec![0, partner(hard, design)], vec![], vec![]]
            }
            Some(Hard::Totals) => [vec![0, 1], vec![2], vec![]],
            Some(Hard::Spectra) => Default::default(),
            // A rule treats each party in its own way, so none may go unprobed.
            None if matches!(design.holding, Holding::Rule(_)) => self.ranked(usize::MAX),
            None => self.ranked(PROBES),
        }
    }

    fn ranked(&self, most_active: usize) -> [Vec<usize>; 3] {
        let count = self.coefficients.len();
        let (mut active, mut nulls): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|&j| self.coefficients[j] != 0.0);
        let spread = |feature| self.features.standard_deviation(feature);
        let correlation = |a, b| self.features.covariance(a, b).abs() / (spread(a) * spread(b));
        let closeness: Vec<f64> =
            (0..count).map(|j| active.iter().map(|&a| correlation(j, a)).fold(0.0, f64::max)).collect();
        nulls.sort_by(|&a, &b| closeness[b].total_cmp(&closeness[a]));
        active.truncate(most_active);
        let nulls_from = |rank| nulls.iter().copied().skip(rank).take(PROBES).collect();
        [active, nulls_from(0), nulls_from((count / 3).max(PROBES))]
    }
}
