//! The one problem that every fit is: minimize x'Ax/2 - b'x + sum of q_j |x_j|.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::numeric::scalar::reciprocal;

/// The lowest eigenvalue that a surrogate matrix may have.
pub const RIDGE_FLOOR: f64 = 0.05;

/// How much of a cross-party block of the available-case covariance a matrix keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coupling {
    /// As in the centred Gram matrix of all labelled rows, with absent blocks at zero.
    Pooled,
    /// A constant share.
    Constant(f64),
    /// The overlap over the geometric mean of the two sizes, times a share. Up to 1, that gives a Gram matrix.
    Overlap(f64),
}

/// A weighted sum of available-case covariances, plus a ridge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix {
    /// The weight on within-party blocks.
    pub within: f64,
    pub across: Coupling,
    pub ridge: f64,
    /// Whether the within-party blocks are rid of the noise's variance.
    pub denoised: bool,
}

impl Matrix {
    pub const POOLED: Self = Self { within: 1.0, across: Coupling::Pooled, ridge: 0.0, denoised: false };

    pub fn discom(alpha1: f64, alpha2: f64) -> Self {
        Self { within: alpha1, across: Coupling::Constant(alpha2), ridge: 1.0 - alpha1, denoised: true }
    }

    /// A Gram matrix plus a ridge, which needs no check of its eigenvalues.
    pub fn surrogate(ridge: f64) -> Self {
        Self { within: 1.0 - ridge, across: Coupling::Overlap(1.0 - ridge), ridge, denoised: false }
    }

    /// The unbiased covariance, which is usually indefinite, shrunk towards the identity.
    pub fn target(ridge: f64) -> Self {
        Self { ridge, ..Self::discom(1.0 - ridge, 1.0 - ridge) }
    }

    /// The factor on a party's predictor in this party's residual.
    pub fn weight(&self, data: &PreparedData, rows: RowSet, party: usize) -> f64 {
        let layout = &data.layout;
        let overlap = layout.overlap(party).count(rows);
        let gram = overlap / libm::sqrt(layout.own().count(rows) * layout.held(party).count(rows));
        let kept = match self.across {
            Coupling::Pooled => return reciprocal(layout.totals_of(rows).count),
            _ if party == layout.party => self.within,
            _ if overlap == 0.0 => 0.0,
            Coupling::Constant(share) => share,
            Coupling::Overlap(share) => share * gram,
        };
        kept * reciprocal(overlap)
    }

    /// Where the rows start that the within-party block is made of.
    pub fn own_rows(&self, data: &PreparedData) -> usize {
        if self.denoised { data.block.within } else { 0 }
    }
}

/// The part of a matrix's diagonal that does not come from the rows.
#[derive(Clone, Copy)]
pub struct Diagonal {
    pub ridge: f64,
    /// The factor on the variance of a feature's noise.
    pub per_noise: f64,
    /// Whether adjusted features go without the ridge.
    spares_adjusted: bool,
}

impl Diagonal {
    #[inline]
    pub fn at(self, data: &PreparedData, feature: usize) -> f64 {
        let ridge = if self.spares_adjusted && data.roles.is_adjusted(feature) { 0.0 } else { self.ridge };
        ridge + self.per_noise * data.block.noise[feature]
    }

    pub fn less(self, other: Self) -> Self {
        Self { ridge: self.ridge - other.ridge, per_noise: self.per_noise - other.per_noise, ..self }
    }
}

/// The right-hand side b.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RightSide {
    /// The covariances with the response.
    Response,
    /// The unit vector of a feature, which goes unpenalized. It is `None` at the parties that lack the feature.
    Unit(Option<usize>),
    Zero,
    /// The caller [supplies](crate::solver::state::ProblemState::linearize) the rows' part of the gradient before each
    /// step. Of the target matrix, only the diagonal counts.
    Supplied,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    pub rows: RowSet,
    /// The positive semidefinite matrix that sweeps run on.
    pub surrogate: Matrix,
    /// The matrix whose gradient refinement steps bring in. Where the two are the same, there are none.
    pub target: Matrix,
    pub right: RightSide,
}

impl Problem {
    pub fn plain(rows: RowSet, matrix: Matrix, right: RightSide) -> Self {
        Self { rows, surrogate: matrix, target: matrix, right }
    }

    /// Of one of its matrices. Along a likelihood's gradient the ridge is a penalty, and elsewhere it belongs to an
    /// estimate of the covariances.
    pub fn diagonal(&self, data: &PreparedData, matrix: Matrix) -> Diagonal {
        let per_noise = if matrix.denoised && data.block.within == 0 { -matrix.within } else { 0.0 };
        let spares_adjusted = self.right == RightSide::Supplied && data.roles.adjusted > 0.0;
        Diagonal { ridge: matrix.ridge, per_noise, spares_adjusted }
    }

    pub fn is_refined(&self) -> bool {
        self.surrogate != self.target && self.right != RightSide::Supplied
    }

    pub fn has_intercept(&self) -> bool {
        self.surrogate.across == Coupling::Pooled
    }
}

/// The penalties q. An adjusted feature has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Penalty {
    /// The same for every feature.
    Fixed(f64),
    /// A multiple of the largest score that noise alone would give. A coefficient's penalty falls as it
    /// grows, the faster the higher `concavity` is.
    Scaled { level: f64, concavity: f64 },
    /// Keeps out every feature that has a penalty at all.
    Prohibitive,
}
