//! Sums up the draws in Markdown tables.

use super::groups::Group;
use super::plan::{Arm, Method, Variant};
use super::recovery::Recovery;
use super::replicate::{DISCOVERY_LEVEL, HOLM_LEVEL, Scores};
use super::simulate::knobs::name_of;
use std::collections::BTreeMap;

/// One design's scores: for each arm, those of every draw.
pub(super) struct Findings {
    pub design: String,
    /// The names of the features with an effect.
    pub active: Vec<String>,
    /// The groups that were tested, with their sizes.
    pub groups: Vec<(Group, usize)>,
    pub signal_variance: f64,
    /// `None` unless the response is numeric.
    pub response_variance: Option<f64>,
    pub arms: Vec<(Arm, Vec<Scores>)>,
}

type Measure = fn(&Scores) -> Option<f64>;
const RISK: Measure = |scores| scores.excess_risk;
const ACTIVE: Measure = |scores| scores.active;
const NEAR: Measure = |scores| scores.near;
const WITHHELD: Measure = |scores| scores.withheld;
const WIDTH: Measure = |scores| scores.width;

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// One arm on one design: a row of a table.
#[derive(Clone, Copy)]
struct Cell<'a> {
    findings: &'a Findings,
    arm: Arm,
    draws: &'a [Scores],
}

impl Findings {
    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.arms.iter().map(|(arm, draws)| Cell { findings: self, arm: *arm, draws })
    }
}

impl Cell<'_> {
    fn values(&self, measure: impl Fn(&Scores) -> Option<f64> + Copy) -> impl Iterator<Item = f64> {
        self.draws.iter().filter_map(measure)
    }

    fn mean(&self, measure: impl Fn(&Scores) -> Option<f64> + Copy) -> Option<f64> {
        mean(self.values(measure))
    }

    fn std_error(&self, measure: impl Fn(&Scores) -> Option<f64> + Copy) -> Option<f64> {
        let (centre, count) = (self.mean(measure)?, self.values(measure).count() as f64);
        let spread = mean(self.values(measure).map(|value| (value - centre).powi(2)))?;
        (count > 1.0).then(|| (spread / (count - 1.0)).sqrt())
    }

    /// This arm's mean over another's on the same design.
    fn over(&self, other: Arm, measure: Measure) -> Option<f64> {
        Some(self.mean(measure)? / self.findings.cells().find(|cell| cell.arm == other)?.mean(measure)?)
    }

    fn percent_with_error(&self, measure: impl Fn(&Scores) -> Option<f64> + Copy) -> String {
        let error = self.std_error(measure).map(|error| format!(" ± {}", percent(Some(error))));
        percent(self.mean(measure)) + &error.unwrap_or_default()
    }

    /// The least coverage of a single feature, among the active ones or among the nulls, with its name.
    fn worst(&self, active: bool) -> String {
        let counts = |list: fn(&Scores) -> &str| {
            let mut counts = BTreeMap::new();
            for name in self.draws.iter().flat_map(|scores| list(scores).split_whitespace()) {
                *counts.entry(name).or_insert(0) += 1;
            }
            counts
        };
        let (draws, unanswered) = (self.values(WITHHELD).count(), counts(|scores| &scores.unanswered));
        let missed = counts(|scores| &scores.missed).into_iter();
        let coverages = missed
            .filter(|&(name, _)| self.findings.active.iter().any(|other| other == name) == active)
            .map(|(name, misses)| {
                (1.0 - misses as f64 / (draws - unanswered.get(name).unwrap_or(&0)) as f64, name)
            });
        match coverages.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((coverage, name)) => format!("{} ({name})", percent(Some(coverage))),
            None => percent(self.mean(if active { ACTIVE } else { NEAR })),
        }
    }

    /// A row that starts with the design, the arm and the number of draws that have `measure`.
    fn row(
        &self,
        measure: impl Fn(&Scores) -> Option<f64> + Copy,
        rest: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        let draws = match self.values(measure).count() {
            count if count == self.draws.len() => count.to_string(),
            count => format!("{count} of {}", self.draws.len()),
        };
        [self.findings.design.clone(), self.arm.to_string(), draws].into_iter().chain(rest).collect()
    }
}

/// Three significant digits.
fn number(value: Option<f64>) -> String {
    match value.filter(|value| value.is_finite()) {
        None => String::new(),
        Some(0.0) => "0".into(),
        Some(value) if !(1e-4..1e4).contains(&value) => format!("{value:.2e}"),
        Some(value) => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
    }
}

fn percent(share: Option<f64>) -> String {
    share.map(|share| format!("{:.1}", 100.0 * share)).unwrap_or_default()
}

/// A table under its caption, without the columns that are empty throughout. Without rows there is none.
fn table(caption: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<String> {
    let mut rows: Vec<Vec<String>> = rows.collect();
    let used: Vec<usize> = (0..header.len()).filter(|&j| rows.iter().any(|row| !row[j].is_empty())).collect();
    let width = |j: usize| {
        rows.iter().map(|row| &row[j][..]).chain([header[j]]).map(|text| text.chars().count()).max()
    };
    let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
    let head = [
        header.iter().map(|&name| name.into()).collect(),
        widths.iter().map(|&width| "-".repeat(width)).collect(),
    ];
    rows.splice(..0, head);
    let line = |row: &Vec<String>| {
        used.iter().map(|&j| format!("| {:1$} ", row[j], widths[j])).collect::<String>() + "|\n"
    };
    (!used.is_empty()).then(|| format!("{caption}\n\n{}", rows.iter().map(line).collect::<String>()))
}

fn risks(cells: &[Cell]) -> Option<String> {
    let row = |cell: &Cell| {
        let (findings, worst) = (cell.findings, cell.values(RISK).reduce(f64::max));
        let over = |method| cell.over(Arm { method, ..cell.arm }, RISK);
        let over_better = match findings.response_variance {
            Some(_) => over(Method::Discom).zip(over(Method::MeanFill)).map(|(a, b)| a.max(b)),
            None => over(Method::MeanFill),
        };
        let figures = [
            cell.mean(RISK),
            cell.std_error(RISK),
            cell.mean(RISK).zip(findings.response_variance).map(|(risk, variance)| 100.0 * risk / variance),
            worst.map(|worst| worst / findings.signal_variance),
            over_better.filter(|_| matches!(cell.arm.method, Method::Auto | Method::Refined)),
        ];
        cell.row(RISK, figures.map(number))
    };
    table(
        "Excess risk. The worst draw is relative to predicting the mean, and the baseline is the better of\n\
         discom and mean-fill, or for events mean-fill.",
        &["design", "method", "draws", "mean", "std. error", "% of var(y)", "worst draw", "over baseline"],
        cells.iter().filter(|cell| cell.arm.method != Method::IntervalsOnly).map(row),
    )
}

fn ratios(studied: &[Findings]) -> Option<String> {
    let (first, others) = studied.first()?.arms.split_first()?;
    let row = |&(arm, _): &(Arm, _)| {
        let ratio = |findings: &Findings| findings.cells().find(|cell| cell.arm == arm)?.over(first.0, RISK);
        let ratios: Vec<f64> = studied.iter().filter_map(ratio).collect();
        let geometric_mean = mean(ratios.iter().map(|ratio| ratio.ln()))?.exp();
        let figures = [
            Some(geometric_mean),
            ratios.iter().copied().reduce(f64::min),
            ratios.iter().copied().reduce(f64::max),
        ];
        Some([arm.to_string(), ratios.len().to_string()].into_iter().chain(figures.map(number)).collect())
    };
    table(
        &format!("Mean excess risk over that of {}, across the designs.", first.0),
        &["method", "designs", "geometric mean", "least", "most"],
        others.iter().filter(|_| studied.len() > 1).filter_map(row),
    )
}

fn coverage(cells: &[Cell]) -> Option<String> {
    let yardstick = Arm { method: Method::LeastSquares, noise: 0.0, variant: Variant::Perturbed };
    let row = |cell: &Cell| {
        let figures = [
            cell.percent_with_error(ACTIVE),
            cell.percent_with_error(NEAR),
            cell.percent_with_error(|scores| scores.far),
            cell.worst(true),
            cell.worst(false),
            percent(cell.mean(|scores| scores.familywise_error)),
            number(cell.mean(WIDTH)),
            number(cell.over(yardstick, WIDTH).filter(|_| cell.arm != yardstick)),
            number(cell.mean(RISK)),
            percent(cell.mean(WITHHELD).filter(|&share| share > 0.0)),
            percent(cell.mean(|scores| scores.missingness_alarm)),
        ];
        cell.row(WITHHELD, figures)
    };
    let any = cells.iter().any(|cell| cell.mean(WITHHELD).is_some());
    table(
        "Coverage of 95% intervals in percent, with its standard error, and the least coverage of one feature. Holm\n\
         is the share of draws in which that procedure rejects a true null at 5%, and alarms that in which a block's\n\
         holders are found to differ. The width is the median over the active features, averaged over the draws.",
        &[
            "design",
            "method",
            "draws",
            "active",
            "near nulls",
            "far nulls",
            "worst active",
            "worst null",
            "Holm %",
            "width",
            "over least squares",
            "excess risk",
            "withheld %",
            "alarms %",
        ],
        cells.iter().filter(|_| any).map(row),
    )
}

/// One figure for a method, to set beside another release's.
fn overall(studied: &[Findings]) -> Option<String> {
    let row = |(index, (arm, _)): (usize, &(Arm, _))| {
        let geometric_mean = |measure| {
            let logs = studied.iter().map(|findings| Some(findings.cells().nth(index)?.mean(measure)?.ln()));
            mean(logs.collect::<Option<Vec<f64>>>()?.into_iter()).map(f64::exp)
        };
        let figures = [RISK, WIDTH].map(geometric_mean);
        figures
            .iter()
            .any(Option::is_some)
            .then(|| [arm.to_string()].into_iter().chain(figures.map(number)).collect())
    };
    table(
        "Geometric means over the designs, where every design has the figure.",
        &["method", "excess risk", "width"],
        studied.first()?.arms.iter().enumerate().filter(|_| studied.len() > 1).filter_map(row),
    )
}

fn tests(cells: &[Cell]) -> Option<String> {
    let measures: [Measure; 3] =
        [|scores| scores.familywise_error, |scores| scores.false_discoveries, |scores| scores.power];
    let row = |cell: &Cell| cell.row(measures[1], measures.map(|measure| cell.percent_with_error(measure)));
    table(
        &format!(
            "Tests of all features, in percent: Holm at {HOLM_LEVEL}, and discoveries at q = {DISCOVERY_LEVEL}."
        ),
        &["design", "method", "draws", "familywise error", "false discovery rate", "power"],
        cells.iter().filter(|cell| cell.mean(measures[1]).is_some()).map(row),
    )
}

fn joint_tests(cells: &[Cell]) -> Option<String> {
    let row = |cell: &Cell, &(group, size): &(Group, usize)| {
        let rejects = |level: f64| move |scores: &Scores| Some(f64::from(scores.p_value(group)? <= level));
        let rates = [0.05, 0.01, 0.5].map(|level| cell.percent_with_error(rejects(level)));
        cell.row(|scores| scores.p_value(group), [name_of(&group), size.to_string()].into_iter().chain(rates))
    };
    let testing = cells.iter().filter(|cell| cell.arm.method != Method::LeastSquares);
    table(
        "Joint tests: the percentage of draws that reject at each level. No group but 'active' has an effect.",
        &["design", "method", "draws", "group", "features", "at 5%", "at 1%", "at 50%"],
        testing.flat_map(|cell| cell.findings.groups.iter().map(move |group| row(cell, group))),
    )
}

fn noise(cells: &[Cell], recoveries: &[(f64, Recovery)]) -> Option<String> {
    let row = |cell: &Cell| {
        let (_, recovery) = recoveries.iter().find(|(level, _)| *level == cell.arm.noise)?;
        let recovered = [recovery.continuous, recovery.binary].map(|share| match cell.arm.variant {
            Variant::Perturbed => percent(Some(share)),
            Variant::ExactWithin => "no bound".into(),
        });
        let over_exact =
            |measure| cell.over(Arm { noise: 0.0, variant: Variant::Perturbed, ..cell.arm }, measure);
        let costs = [cell.mean(RISK), over_exact(RISK), cell.mean(WIDTH), over_exact(WIDTH)].map(number);
        Some(
            [cell.findings.design.clone(), cell.arm.to_string()]
                .into_iter()
                .chain(recovered)
                .chain(costs)
                .collect(),
        )
    };
    table(
        "What noise hides and costs. From one perturbed column a peer can explain this percentage of a continuous\n\
         column's variance, and get this percentage of a balanced binary one right, where guessing gets 50.",
        &["design", "method", "continuous", "binary", "excess risk", "over σ = 0", "width", "over σ = 0"],
        cells.iter().filter_map(row),
    )
}

fn causes(caption: &str, cells: &[Cell], cause: fn(&Scores) -> Option<&String>) -> Option<String> {
    let row = |cell: &Cell| {
        let causes: Vec<&String> = cell.draws.iter().filter_map(cause).collect();
        let first = causes.first()?.to_string();
        Some(vec![cell.findings.design.clone(), cell.arm.to_string(), causes.len().to_string(), first])
    };
    table(caption, &["design", "method", "draws", "first cause"], cells.iter().filter_map(row))
}

/// All the tables for which there is something to show.
pub(super) fn markdown(studied: &[Findings], recoveries: &[(f64, Recovery)]) -> String {
    let cells: Vec<Cell> = studied.iter().flat_map(Findings::cells).collect();
    let tables = [
        risks(&cells),
        ratios(studied),
        coverage(&cells),
        overall(studied),
        tests(&cells),
        joint_tests(&cells),
        noise(&cells, recoveries),
        causes("Refused.", &cells, |scores| scores.refusal.as_ref()),
        causes("Did not converge.", &cells, |scores| scores.unconverged.as_ref()),
        causes("Failed.", &cells, |scores| scores.failure.as_ref()),
    ];
    tables.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
