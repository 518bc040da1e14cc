//! The optional parts of the core. Each is a Cargo feature, and the handshake tells the others of it.

use core::fmt::{self, Display, Formatter};
use serde::{Deserialize, Serialize};

/// A part of the core that a build may leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Capability {
    /// The estimator `discom` and its published intervals: the Cargo feature `discom`.
    Discom,
    /// Tests of groups of features: the Cargo feature `joint-tests`.
    JointTests,
    /// Held-out performance, and what predicts without a block: the Cargo feature `assessment`. A fit in which any
    /// party lacks it goes on without.
    Assessment,
}

impl Display for Capability {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discom => "the estimator discom",
            Self::JointTests => "joint tests",
            Self::Assessment => "the assessment of a fit",
        })
    }
}

/// A set of capabilities, with one bit for each.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Capabilities(u32);

impl Capabilities {
    /// Those of this build that need nothing from its caller.
    pub const BUILT: Self = Self(
        (cfg!(feature = "discom") as u32) << Capability::Discom as u32
            | (cfg!(feature = "joint-tests") as u32) << Capability::JointTests as u32,
    );

    pub fn with(self, capability: Capability, has: bool) -> Self {
        Self(self.0 | u32::from(has) << capability as u32)
    }

    pub fn has(self, capability: Capability) -> bool {
        self.0 >> capability as u32 & 1 == 1
    }
}
