//! A named design with its knobs applied and checked.

use super::error::SimulateError;
use super::knobs::{Family, Knobs, Pattern, Signal, Structure, name_of};
use super::preset::{Hard, Preset};
use super::selection::Rule;
use alb_core::MAX_PARTIES;
use serde::Serialize;

const MAX_ROWS: usize = 100_000_000;
const MAX_FEATURES: usize = 10_000_000;

/// Who holds whom.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Holding {
    Patterns(Vec<Pattern>),
    AtRandom { missing_blocks: f64 },
    Rule(Rule),
}

/// A design whose settings have been checked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Design {
    pub(super) label: String,
    pub(super) rows: usize,
    pub(super) widths: Vec<usize>,
    pub(super) holding: Holding,
    pub(super) hard: Option<Hard>,
    pub(super) structure: Structure,
    pub(super) correlation: f64,
    pub(super) signal: Signal,
    pub(super) error_sd: f64,
    pub(super) response_scale: f64,
    pub(super) unlabelled: f64,
    pub(super) tails: Option<f64>,
    pub(super) binary: f64,
    pub(super) empty_cells: f64,
    pub(super) family: Family,
    pub(super) event_rate: Option<f64>,
    pub(super) odds_ratio: Option<f64>,
}

fn require(holds: bool, otherwise: impl Into<String>) -> Result<(), SimulateError> {
    if holds { Ok(()) } else { Err(SimulateError::Design(otherwise.into())) }
}

/// Splits `total` in proportion to `weights`, exactly.
fn apportion(total: usize, weights: &[usize]) -> Vec<usize> {
    let whole: u128 = weights.iter().map(|&weight| weight as u128).sum();
    let (mut weight_so_far, mut given) = (0, 0);
    let part = |&weight: &usize| {
        weight_so_far += weight as u128;
        let part = (total as u128 * weight_so_far / whole) as usize - given;
        given += part;
        part
    };
    weights.iter().map(part).collect()
}

impl Design {
    /// Applies the knobs to a named design.
    pub fn new(preset: Preset, knobs: &Knobs) -> Result<Self, SimulateError> {
        let defaults = preset.defaults();
        let mut counts = (knobs.patterns.iter().map(|pattern| pattern.held.len()))
            .chain(knobs.parties)
            .chain((!knobs.widths.is_empty()).then_some(knobs.widths.len()));
        let parties = counts.next().unwrap_or(defaults.patterns[0].held.len());
        let agree = counts.all(|count| count == parties);
        require(agree, "the patterns, `widths` and `parties` differ in their number of parties")?;
        require((1..=MAX_PARTIES).contains(&parties), format!("there can be 1 to {MAX_PARTIES} parties"))?;

        let mut patterns = if knobs.patterns.is_empty() { defaults.patterns } else { knobs.patterns.clone() };
        for pattern in &mut patterns {
            pattern.held = pattern.held.iter().copied().cycle().take(parties).collect();
        }
        patterns.retain(|pattern| pattern.rows > 0 && pattern.held.contains(&true));
        require(!patterns.is_empty(), "the patterns hold no individuals")?;
        let listed: Vec<usize> = patterns.iter().map(|pattern| pattern.rows).collect();
        let rows = knobs.rows.unwrap_or(listed.iter().copied().fold(0, usize::saturating_add));
        require((1..=MAX_ROWS).contains(&rows), format!("there can be 1 to {MAX_ROWS} individuals"))?;
        for (pattern, rows) in patterns.iter_mut().zip(apportion(rows, &listed)) {
            pattern.rows = rows;
        }

        let structure = knobs.structure.unwrap_or(defaults.structure);
        let name = name_of(&preset);
        let usual_correlation = if structure == Structure::Factor { 0.3 } else { 0.6 };
        let design = Self {
            label: [name].into_iter().chain(knobs.described()).collect::<Vec<_>>().join(", "),
            rows,
            widths: match &knobs.widths[..] {
                [] => apportion(knobs.features.unwrap_or(defaults.features), &vec![1; parties]),
                widths => widths.to_vec(),
            },
            holding: match (knobs.missing_blocks, defaults.rule) {
                (Some(missing_blocks), _) => Holding::AtRandom { missing_blocks },
                (None, Some(rule)) if knobs.patterns.is_empty() => Holding::Rule(rule),
                (None, _) => Holding::Patterns(patterns),
            },
            hard: defaults.hard,
            structure,
            correlation: knobs.correlation.or(defaults.correlation).unwrap_or(usual_correlation),
            signal: knobs.signal.unwrap_or(defaults.signal),
            error_sd: knobs.error_sd.unwrap_or(defaults.error_sd),
            response_scale: knobs.response_scale.unwrap_or(1.0),
            unlabelled: knobs.unlabelled.unwrap_or(defaults.unlabelled),
            tails: knobs.tails,
            binary: knobs.binary.unwrap_or(0.0),
            empty_cells: knobs.empty_cells.unwrap_or(defaults.empty_cells),
            family: knobs.family.unwrap_or(Family::Gaussian),
            event_rate: knobs.event_rate,
            odds_ratio: knobs.odds_ratio,
        };
        design.refuse_idle(knobs)?;
        design.check().map(|()| design)
    }

    /// Refuses a knob that would change nothing but the label.
    fn refuse_idle(&self, knobs: &Knobs) -> Result<(), SimulateError> {
        let (hard, numeric) = (self.hard.is_some(), self.family == Family::Gaussian);
        let own_features = "this design has features and effects of its own";
        let (no_events, no_error) =
            ("a numeric response has no events", "only a numeric response has an error and a scale");
        let no_pair = matches!(self.hard, Some(Hard::Totals | Hard::Spectra));
        [
            ("structure", hard && knobs.structure.is_some(), own_features),
            ("signal", hard && knobs.signal.is_some(), own_features),
            ("tails", hard && knobs.tails.is_some(), own_features),
            ("binary", hard && knobs.binary.is_some(), own_features),
            ("correlation", no_pair && knobs.correlation.is_some(), own_features),
            ("event_rate", numeric && knobs.event_rate.is_some(), no_events),
            ("odds_ratio", numeric && knobs.odds_ratio.is_some(), no_events),
            ("odds_ratio", self.binary == 0.0 && knobs.odds_ratio.is_some(), "no feature is `binary`"),
            ("error_sd", !numeric && knobs.error_sd.is_some(), no_error),
            ("response_scale", !numeric && knobs.response_scale.is_some(), no_error),
        ]
        .into_iter()
        .try_for_each(|(option, idle, cause)| require(!idle, format!("`{option}` does not apply: {cause}")))
    }

    fn check(&self) -> Result<(), SimulateError> {
        let within = |option: &str, value: f64, low: f64, high: f64| {
            let message = format!("`{option}` is {value:?}, but must be between {low:?} and {high:?}");
            require((low..=high).contains(&value), message)
        };
        let features = self.widths.iter().copied().fold(0, usize::saturating_add);
        require(features <= MAX_FEATURES, format!("there can be at most {MAX_FEATURES} features"))?;
        require(!self.widths.contains(&0), "every party needs at least one feature")?;
        if self.hard.is_some() {
            let enough = self.widths.len() > 1 && self.widths[0] >= 3 && features >= 6;
            require(
                enough,
                "this design needs two parties and six features, three of them at the first party",
            )?;
        }
        match &self.holding {
            Holding::Rule(rule) => {
                // The file of responses is one more party.
                let most = MAX_PARTIES - usize::from(rule.leaves_some_unheld());
                require(
                    (2..=most).contains(&self.widths.len()),
                    format!("this design can have 2 to {most} parties"),
                )?;
            }
            Holding::AtRandom { missing_blocks } => within("missing_blocks", *missing_blocks, 0.0, 0.99)?,
            Holding::Patterns(patterns) => (0..self.widths.len()).try_for_each(|party| {
                let holds_any = patterns.iter().any(|pattern| pattern.held[party] && pattern.rows > 0);
                require(holds_any, format!("party {} holds nobody", party + 1))
            })?,
        }
        within("correlation", self.correlation, -0.9999, 0.9999)?;
        within("error_sd", self.error_sd, 0.0, 1e12)?;
        within("response_scale", self.response_scale, 1e-12, 1e12)?;
        within("unlabelled", self.unlabelled, 0.0, 0.99)?;
        self.tails.map_or(Ok(()), |degrees| within("tails", degrees, 2.1, 1000.0))?;
        within("binary", self.binary, 0.0, 1.0)?;
        self.event_rate.map_or(Ok(()), |rate| within("event_rate", rate, 0.005, 0.995))?;
        self.odds_ratio.map_or(Ok(()), |ratio| within("odds_ratio", ratio, 1.01, 1000.0))?;
        within("empty_cells", self.empty_cells, 0.0, 0.99)
    }

    /// The design's name and the knobs that were changed.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The kind of response.
    pub fn family(&self) -> Family {
        self.family
    }

    /// Whether the features' distribution, and with it the true coefficients, differ from draw to draw.
    pub fn varies(&self) -> bool {
        self.hard == Some(Hard::Spectra)
    }

    /// The same design under another label.
    pub fn labelled(self, label: String) -> Self {
        Self { label, ..self }
    }
}
