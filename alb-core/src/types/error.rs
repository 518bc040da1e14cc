//! Why a fit ends without a result.

use crate::types::bounds::WIRE_VERSION;
use crate::types::capabilities::Capability;
use core::fmt::{self, Display, Formatter};
use serde::{Deserialize, Serialize};

/// Why a fit ended without a result. Parties are given by index: see [`Error::named`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's line describes its fields")]
pub enum Error {
    /// The setting `name` has a `value` outside `low..=high`.
    OutOfRange {
        #[serde(skip)]
        name: &'static str,
        value: f64,
        low: f64,
        high: f64,
    },
    /// The arguments do not fit together.
    Misuse(#[serde(skip)] &'static str),
    /// The workspace must have `needed` elements, but has `given`.
    Workspace { needed: usize, given: usize },
    /// This party's `feature`, or without one its response, is not finite or overflows.
    NotFinite { feature: Option<usize> },
    /// This party has an ID twice.
    RepeatedId,
    /// The link to `party` failed.
    Link { party: usize, cause: LinkError },
    /// `party` sent a message that is cut, out of turn or not what the protocol expects.
    Protocol { party: usize },
    /// `party` speaks another `version` of the wire format.
    Version { party: usize, version: u8 },
    /// `party` was started with another value of `option`.
    Disagreement {
        party: usize,
        #[serde(skip)]
        option: &'static str,
    },
    /// `party` shares no individual with any other.
    Isolated { party: usize },
    /// Two `parties` have different responses for the same individuals.
    ResponsesDiffer { parties: [usize; 2] },
    /// No party has both features and labelled rows.
    NothingToFit,
    /// Every labelled individual has the same response.
    ConstantResponse,
    /// There are `found` labelled rows, or `complete` ones, where the estimator has `needed` more.
    TooFewRows { found: u64, needed: u64, complete: bool },
    /// The rarer outcome, or the event of a survival time, occurs `found` times, where the fit has `needed` more.
    TooFewEvents { found: u64, needed: u64 },
    /// Exact within-party moments would rest on only `found` rows of `party`, under the `needed` number.
    ExposedRows { party: usize, found: u64, needed: u64 },
    /// The fixed weights give an indefinite matrix. `alpha1` and `alpha2` are the largest safe ones in the
    /// same ratio.
    Indefinite { alpha1: f64, alpha2: f64 },
    /// The optimality conditions were still off by `violation` after so many `sweeps`.
    NotConverged { sweeps: usize, violation: f64 },
    /// Two `parties` share `found` individuals, and intervals have `needed` more. The second is the one to leave out,
    /// unless both were `asked` about.
    ThinOverlap { parties: [usize; 2], found: u64, needed: u64, asked: bool },
    /// `party` has `found` labelled rows, and intervals have `needed` more. It was `asked` about if any of its features
    /// is to be adjusted for, tested or given an interval.
    ThinLabels { party: usize, found: u64, needed: u64, asked: bool },
    /// The options need a `capability` that `party` was built without.
    Unsupported { party: usize, capability: Capability },
    /// Two `parties` were lent holders that contradict each other.
    HoldersDiffer { parties: [usize; 2] },
    /// This party's caller has cancelled the fit, through [`Link::is_cancelled`](crate::Link::is_cancelled).
    Cancelled,
    /// This party has noise and holds events, which it has not been allowed to send
    /// [exact](crate::Participant::with_exact_events).
    ExactEvents,
}

impl Error {
    pub(crate) fn check_range(name: &'static str, value: f64, low: f64, high: f64) -> Result<(), Self> {
        if (low..=high).contains(&value) { Ok(()) } else { Err(Self::OutOfRange { name, value, low, high }) }
    }

    /// Whether the data or the options are the cause, rather than a failure of the run.
    pub fn is_bad_input(&self) -> bool {
        !matches!(
            self,
            Self::Workspace { .. }
                | Self::Link { .. }
                | Self::Protocol { .. }
                | Self::NotConverged { .. }
                | Self::Cancelled
        )
    }

    /// The message, with the parties called by name.
    pub fn named<'a, S: AsRef<str>>(&'a self, names: &'a [S]) -> impl Display + 'a {
        fmt::from_fn(move |f| self.write(f, &|party| names.get(party).map(S::as_ref)))
    }

    fn write<'n>(&self, f: &mut Formatter<'_>, names: &dyn Fn(usize) -> Option<&'n str>) -> fmt::Result {
        let name = |party: usize| {
            fmt::from_fn(move |f| match names(party) {
                Some(name) => write!(f, "party '{name}'"),
                None => write!(f, "party {party}"),
            })
        };
        match *self {
            Self::OutOfRange { name, value, low, high: f64::MAX } => {
                write!(f, "{name} is {value:?}, but must be a finite number of at least {low}")
            }
            Self::OutOfRange { name, value, low, high } => {
                write!(f, "{name} is {value}, but must be between {low} and {high}")
            }
            Self::Misuse(what) => f.write_str(what),
            Self::Workspace { needed, given } => {
                write!(f, "the workspace holds {given} numbers, but {needed} are needed")
            }
            Self::NotFinite { feature: Some(index) } => {
                write!(f, "feature {index} is not finite, or too large")
            }
            Self::NotFinite { feature: None } => f.write_str("the response is infinite, or too large"),
            Self::RepeatedId => f.write_str("an ID occurs twice"),
            Self::Link { party, cause } => {
                let what = match cause {
                    LinkError::Closed => "has stopped",
                    LinkError::Silent => "has gone silent",
                    LinkError::Damaged => "sent a message that arrived damaged",
                    LinkError::TooLong => "sent a message that is too long",
                };
                write!(f, "{} {what}", name(party))
            }
            Self::Protocol { party } => {
                write!(f, "{} sent a message that is malformed or out of turn", name(party))
            }
            Self::Version { party, version } => {
                write!(f, "{} speaks wire version {version}, not {}", name(party), WIRE_VERSION)
            }
            Self::Disagreement { party, option } => {
                write!(f, "{} was started with other options: {option} differs", name(party))
            }
            Self::Isolated { party } => {
                write!(f, "{} shares no individual with any other party: check its IDs", name(party))
            }
            Self::ResponsesDiffer { parties: [a, b] } => {
                write!(
                    f,
                    "{} and {} disagree on the response of individuals that both hold",
                    name(a),
                    name(b)
                )
            }
            Self::Unsupported { party, capability } => {
                write!(f, "{} was built without {capability}", name(party))
            }
            Self::HoldersDiffer { parties: [a, b] } => {
                write!(f, "{} and {} disagree on who holds their individuals", name(a), name(b))
            }
            Self::ExactEvents => f.write_str(
                "noise does not hide events or their times, and the owner has not agreed to send them exact",
            ),
            Self::Cancelled => f.write_str("the fit was cancelled"),
            Self::NothingToFit => f.write_str("no party has both features and labelled rows"),
            Self::ConstantResponse => f.write_str("the response is constant"),
            Self::TooFewRows { found, needed, complete } => {
                let rows = if complete { "complete labelled rows" } else { "labelled rows" };
                write!(f, "too few {rows}: there are {found}, and this fit needs {needed}")
            }
            Self::TooFewEvents { found, needed } => write!(
                f,
                "too few events: the rarer outcome occurs in {found} of the individuals that this fit uses, and it \
                 needs {needed}"
            ),
            Self::ExposedRows { party, found, needed } => write!(
                f,
                "exact within-party moments need {needed} labelled rows in every fold, but {} has a fold of \
                 {found}: use fewer folds, or perturbed moments",
                name(party)
            ),
            Self::Indefinite { alpha1, alpha2 } => write!(
                f,
                "these weights give an indefinite matrix, so the fit has no minimum: at their ratio the largest \
                 alpha1 that works is {alpha1}, with alpha2 {alpha2}"
            ),
            Self::NotConverged { sweeps, violation } => write!(
                f,
                "the fit did not converge: after {sweeps} sweeps the optimality conditions are off by \
                 {violation:.1e}. Try a larger penalty or tolerance"
            ),
            Self::ThinOverlap { parties: [a, b], found, needed, asked } => {
                let (a, b) = (name(a), name(b));
                write!(
                    f,
                    "no valid intervals or tests: {a} and {b} share {found} individuals, and {needed} are needed. "
                )?;
                if asked {
                    f.write_str("Ask about each in a fit of its own")
                } else {
                    write!(f, "Leave out {b}")
                }
            }
            Self::ThinLabels { party, found, needed, asked } => write!(
                f,
                "no valid intervals or tests: {} has {found} labelled rows, and {needed} are needed. {}",
                name(party),
                if asked { "With so few, its features can only be fitted" } else { "Leave it out" }
            ),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, &|_| None)
    }
}

impl core::error::Error for Error {}

/// Why a link could not carry a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LinkError {
    /// The other end has stopped.
    Closed,
    /// The other end has given no sign of life for too long.
    Silent,
    /// The message was corrupted on its way.
    Damaged,
    /// The message is longer than the buffer that it was to go into.
    TooLong,
}
