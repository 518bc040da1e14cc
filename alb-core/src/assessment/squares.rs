//! R² and the root mean squared error, with each row's influence on them.

use crate::data::layout::Totals;
use crate::types::assessment::Performance;
use crate::types::outcome::Estimate;
use crate::wire::message::Scalars;
use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Squares {
    responses: Totals,
    errors: f64,
}

impl Scalars for Squares {}

impl Squares {
    pub fn add(&mut self, weight: f64, response: f64, prediction: f64) {
        self.responses.add_weighted(weight, response);
        self.errors += weight * (response - prediction) * (response - prediction);
    }

    fn total(&self) -> f64 {
        self.responses.count * self.responses.variance()
    }

    pub fn r_squared(&self) -> f64 {
        1.0 - self.errors / self.total()
    }

    /// A row's influence on R², and on the mean squared error.
    pub fn influences(&self, response: f64, prediction: f64) -> [f64; 2] {
        let [error, deviation] =
            [prediction, self.responses.mean()].map(|at| (response - at) * (response - at));
        let count = self.responses.count;
        [((1.0 - self.r_squared()) * deviation - error) / self.total(), (error - self.errors / count) / count]
    }

    /// From the sums of the squared influences.
    pub fn performance(&self, variances: [f64; 2]) -> Performance {
        let rmse = libm::sqrt(self.errors / self.responses.count);
        let std_error = if rmse > 0.0 { libm::sqrt(variances[1]) / (2.0 * rmse) } else { 0.0 };
        Performance {
            rows: libm::round(self.responses.count) as u64,
            figure: Estimate { value: self.r_squared(), std_error: libm::sqrt(variances[0]) },
            rmse: Some(Estimate { value: rmse, std_error }),
        }
    }
}
