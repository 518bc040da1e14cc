//! Intervals, p-values and their adjustment for many features.

use crate::numeric::scalar::BISECTIONS;
use crate::types::outcome::{Estimate, JointTest};
use core::f64::consts::FRAC_1_SQRT_2;

/// No confidence level below 1 has a larger normal quantile.
const LARGEST_QUANTILE: f64 = 16.0;

/// The chance that a standard normal variable is at least this far from zero.
pub fn two_sided(z: f64) -> f64 {
    libm::erfc(z.abs() * FRAC_1_SQRT_2)
}

impl Estimate {
    /// The interval at a confidence level between 0 and 1, such as 0.95.
    pub fn interval(&self, confidence: f64) -> [f64; 2] {
        let (mut low, mut high) = (0.0, LARGEST_QUANTILE);
        for _ in 0..BISECTIONS {
            let middle = (low + high) / 2.0;
            if two_sided(middle) > 1.0 - confidence { low = middle } else { high = middle }
        }
        [self.value - high * self.std_error, self.value + high * self.std_error]
    }

    /// The two-sided p-value for a coefficient of zero.
    pub fn p_value(&self) -> f64 {
        two_sided(self.value / self.std_error)
    }
}

impl JointTest {
    /// The chance of a statistic at least this large, if no feature of the group has an effect.
    pub fn p_value(&self) -> f64 {
        let (shape, x) = (self.df / 2.0, self.statistic / 2.0);
        let front = libm::exp(shape * libm::log(x) - x - libm::lgamma(shape));
        // Both expansions of the incomplete gamma function converge within a few times the root of the shape.
        let terms = 100 + 10 * libm::sqrt(shape) as u32;
        if x < shape + 1.0 {
            let series = (1..=terms).rev().fold(1.0, |rest, term| 1.0 + rest * x / (shape + f64::from(term)));
            1.0 - front * series / shape
        } else {
            let level = |rest: f64, term: f64| term * (term - shape) / (x + 2.0 * term + 1.0 - shape - rest);
            front / (x + 1.0 - shape - (1..=terms).rev().map(f64::from).fold(0.0, level))
        }
    }
}

/// Computes Holm's adjusted p-values and Benjamini and Hochberg's q-values. `order` is scratch space.
///
/// # Panics
///
/// If one of the other slices is shorter than `p_values`.
pub fn adjust(p_values: &[f64], order: &mut [usize], holm: &mut [f64], q_values: &mut [f64]) {
    let (count, order) = (p_values.len() as f64, &mut order[..p_values.len()]);
    order.iter_mut().enumerate().for_each(|(index, slot)| *slot = index);
    order.sort_unstable_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut highest = 0.0f64;
    for (rank, &index) in order.iter().enumerate() {
        highest = highest.max((count - rank as f64) * p_values[index]);
        holm[index] = highest.min(1.0);
    }
    let mut lowest = 1.0f64;
    for (rank, &index) in order.iter().enumerate().rev() {
        lowest = lowest.min(count / (rank + 1) as f64 * p_values[index]);
        q_values[index] = lowest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: &[f64], expected: &[f64]) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
    }

    #[test]
    fn intervals_use_the_normal_quantile() {
        let estimate = Estimate { value: 1.0, std_error: 2.0 };
        assert_close(
            &estimate.interval(0.95),
            &[1.0 - 2.0 * 1.959963984540054, 1.0 + 2.0 * 1.959963984540054],
        );
        assert_close(&[estimate.p_value()], &[0.6170750774519738]);
    }

    #[test]
    fn joint_tests_use_the_chi_squared_tail() {
        let tail = |statistic, df| JointTest { statistic, df }.p_value();
        for z in [0.0, 0.3, 1.7, 1.96, 9.0, 30.0] {
            assert!((tail(z * z, 1.0) / two_sided(z) - 1.0).abs() < 1e-9, "{z}");
        }
        // With even degrees of freedom, the tail is a sum of Poisson probabilities.
        for (statistic, df) in [(1.0, 2), (30.0, 10), (290.0, 300), (303.0, 300), (9300.0, 9000)] {
            let mean: f64 = statistic / 2.0;
            let poisson = |count: f64| libm::exp(count * libm::log(mean) - mean - libm::lgamma(count + 1.0));
            let expected: f64 = (0..df / 2).map(f64::from).map(poisson).sum();
            assert!((tail(statistic, df.into()) / expected - 1.0).abs() < 1e-9, "{statistic} {df}");
        }
    }

    #[test]
    fn adjustments_are_monotone_and_capped() {
        let (mut holm, mut q_values) = ([0.0; 5], [0.0; 5]);
        adjust(&[0.04, 0.001, 0.9, 0.03, 0.6], &mut [0; 5], &mut holm, &mut q_values);
        assert_close(&holm, &[0.12, 0.005, 1.0, 0.12, 1.0]);
        assert_close(&q_values, &[0.2 / 3.0, 0.005, 0.9, 0.2 / 3.0, 0.75]);
    }
}
