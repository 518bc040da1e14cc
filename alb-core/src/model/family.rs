//! How a response depends on its linear predictor, when part of that is unknown and normal.

use crate::numeric::scalar::exp;
use crate::types::options::Family;

/// The nine-point Gauss-Hermite rule for a standard normal variable, as nodes and masses.
pub const NODES: [(f64, f64); 9] = [
    (-4.512_745_863_399_783, 2.234_584_400_774_658e-5),
    (-3.205_429_002_856_47, 2.789_141_321_231_769e-3),
    (-2.076_847_978_677_83, 4.991_640_676_521_788e-2),
    (-1.023_255_663_789_133, 0.244_097_502_894_939_4),
    (0.0, 0.406_349_206_349_206_35),
    (1.023_255_663_789_133, 0.244_097_502_894_939_4),
    (2.076_847_978_677_83, 4.991_640_676_521_788e-2),
    (3.205_429_002_856_47, 2.789_141_321_231_769e-3),
    (4.512_745_863_399_783, 2.234_584_400_774_658e-5),
];

/// Log odds and log hazards are cut off here, far beyond any that matter and far from overflow.
const EXTREME: f64 = 30.0;

/// The rows whose sums over the nodes are kept side by side.
const STRIP: usize = 16;

/// Some rows, and what their responses say about their linear predictors.
pub struct Posterior<'r> {
    pub response: &'r [f64],
    /// The known part of each linear predictor.
    pub known: &'r [f64],
    /// Receives the slope of the log-likelihood in that part, which is the expected residual.
    pub residual: &'r mut [f64],
    /// Receives the expected curvature of the log-likelihood, were the whole predictor known. For a survival time
    /// it must hold the cumulative baseline hazard.
    pub curvature: &'r mut [f64],
    /// Receives the curvature in the known part alone.
    pub information: &'r mut [f64],
}

impl Posterior<'_> {
    /// Integrates over an unknown part with this `variance`.
    #[inline(always)]
    pub fn integrate(self, family: Family, variance: f64, dispersion: f64) {
        match family {
            Family::Gaussian => {
                let precision = 1.0 / (dispersion + variance);
                for ((residual, y), known) in self.residual.iter_mut().zip(self.response).zip(self.known) {
                    *residual = (y - known) * precision;
                }
                self.curvature.fill(1.0 / dispersion);
                self.information.fill(precision);
            }
            Family::Binomial => self.by_quadrature(
                variance,
                #[inline(always)]
                |y, odds, _, _| {
                    let absent = 1.0 / (1.0 + odds);
                    let chance = odds * absent;
                    (y * chance + (1.0 - y) * absent, chance, chance * absent)
                },
            ),
            Family::Cox => self.by_quadrature(
                variance,
                #[inline(always)]
                |y, risk, baseline, least| {
                    let expected = risk * baseline;
                    let survival = exp((least * baseline - expected).max(-EXTREME * EXTREME / 2.0));
                    ((y * risk + (1.0 - y)) * survival, expected, expected)
                },
            ),
        }
    }

    /// `at` takes a response, the exponential of a predictor, the baseline and the lowest such exponential. It gives
    /// the likelihood up to a factor, the mean and the curvature.
    #[inline(always)]
    fn by_quadrature(self, variance: f64, at: impl Fn(f64, f64, f64, f64) -> (f64, f64, f64)) {
        let nodes = if variance > 0.0 { &NODES[..] } else { &NODES[4..5] };
        let (spread, mut factors) = (libm::sqrt(variance), [0.0; NODES.len()]);
        for (factor, (node, _)) in factors.iter_mut().zip(nodes) {
            *factor = exp((spread * node).clamp(-EXTREME, EXTREME));
        }
        for first in (0..self.known.len()).step_by(STRIP) {
            let rows = first..self.known.len().min(first + STRIP);
            let [mut y, mut centre, mut baseline, mut mass, mut mean, mut square, mut curvature] =
                [[0.0; STRIP]; 7];
            y[..rows.len()].copy_from_slice(&self.response[rows.clone()]);
            centre[..rows.len()].copy_from_slice(&self.known[rows.clone()]);
            baseline[..rows.len()].copy_from_slice(&self.curvature[rows.clone()]);
            for centre in &mut centre {
                *centre = exp(centre.clamp(-EXTREME, EXTREME));
            }
            for (factor, (_, prior)) in factors.iter().zip(nodes) {
                for row in 0..STRIP {
                    let (likelihood, expected, weight) =
                        at(y[row], centre[row] * factor, baseline[row], centre[row] * factors[0]);
                    let share = prior * likelihood;
                    mass[row] += share;
                    mean[row] += share * expected;
                    square[row] += share * expected * expected;
                    curvature[row] += share * weight;
                }
            }
            for row in 0..STRIP {
                let unit = 1.0 / mass[row];
                (mean[row], curvature[row]) = (mean[row] * unit, curvature[row] * unit);
                let information = curvature[row] - (square[row] * unit - mean[row] * mean[row]);
                square[row] =
                    if variance > 0.0 { information.max(0.0).min(1.0 / variance) } else { curvature[row] };
                mean[row] = y[row] - mean[row];
            }
            self.residual[rows.clone()].copy_from_slice(&mean[..rows.len()]);
            self.curvature[rows.clone()].copy_from_slice(&curvature[..rows.len()]);
            self.information[rows.clone()].copy_from_slice(&square[..rows.len()]);
        }
    }
}

pub fn relative_hazard(predictor: f64) -> f64 {
    exp(predictor.clamp(-EXTREME, EXTREME))
}

/// A row's baseline hazard.
#[derive(Clone, Copy, Default)]
pub struct Exposure {
    pub cumulative: f64,
    /// The logarithm of its period's hazard.
    pub log_rate: f64,
}

/// The squared error, or minus twice the log-likelihood.
pub fn deviance(family: Family, y: f64, predictor: f64, exposure: Exposure) -> f64 {
    let bounded = predictor.clamp(-EXTREME, EXTREME);
    match family {
        Family::Gaussian => (y - predictor) * (y - predictor),
        Family::Binomial => 2.0 * libm::log(1.0 + exp((1.0 - 2.0 * y) * bounded)),
        Family::Cox => 2.0 * (exposure.cumulative * exp(bounded) - y * (bounded + exposure.log_rate)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_residual_and_the_information_are_derivatives_of_the_integrated_likelihood() {
        let (variance, baseline, known) = (0.5, 0.7, 0.3);
        for (family, y) in [Family::Binomial, Family::Cox].into_iter().flat_map(|f| [(f, 0.0), (f, 1.0)]) {
            let log_likelihood = |known: f64| {
                let density = |unknown: f64| {
                    let exposure = Exposure { cumulative: baseline, log_rate: 0.0 };
                    libm::exp(
                        -(unknown * unknown / variance + deviance(family, y, known + unknown, exposure))
                            / 2.0,
                    )
                };
                libm::log((-600..=600).map(|step| density(f64::from(step) / 100.0)).sum())
            };
            let [below, here, above] = [known - 0.01, known, known + 0.01].map(log_likelihood);
            let (residual, curvature, information) = (&mut [0.0], &mut [baseline], &mut [0.0]);
            Posterior { response: &[y], known: &[known], residual, curvature, information }
                .integrate(family, variance, 1.0);
            assert!((residual[0] - (above - below) / 0.02).abs() < 2e-3, "{family:?} {y}");
            assert!((information[0] - (2.0 * here - above - below) / 1e-4).abs() < 1e-2, "{family:?} {y}");
        }
    }
}
