//! What an analysis plan asks for: the table for a paper, and the joint tests.

use super::text::{capitalized, legible};
use crate::types::numbers::{count, degrees, effects, figure, percent, probability};
use crate::types::paper_table::{Effect, TableRow, Variable};
use crate::types::results::Results;
use askama::Template;

/// About two printed pages. The CSV file has all.
const MOST_VARIABLES: usize = 60;

/// A table with up to this many lines is printed on one page.
const LINES_ON_A_PAGE: usize = 48;

#[derive(Template)]
#[template(config = "src/output/report/askama.toml", path = "plan.html")]
pub struct Plan<'a> {
    results: &'a Results,
    response: &'a str,
    variables: Vec<Variable<'a>>,
    /// The number of variables, shown or not.
    total: usize,
    has_intervals: bool,
    has_counts: bool,
    has_joint_tests: bool,
}

impl askama::filters::HtmlSafe for Plan<'_> {}

impl<'a> Plan<'a> {
    pub fn new(results: &'a Results, response: &'a str) -> Self {
        let all = results.paper_table();
        let (total, variables) = (all.len(), strongest(all));
        Self {
            results,
            response,
            total,
            has_intervals: results.has_inference(),
            has_counts: variables
                .iter()
                .flat_map(|variable| &variable.rows)
                .any(|row| row.individuals.is_some()),
            has_joint_tests: variables.iter().any(|variable| variable.joint_p_value.is_some()),
            variables,
        }
    }

    pub fn has_table(&self) -> bool {
        self.total > 0
    }

    fn fits_a_page(&self) -> bool {
        let lines = |variable: &Variable| variable.rows.len() + usize::from(variable.rows.len() > 1);
        self.variables.iter().map(lines).sum::<usize>() + self.results.parties.len() <= LINES_ON_A_PAGE
    }

    /// The number of columns from the estimate to its p-value.
    fn effect_columns(&self) -> usize {
        if self.has_intervals { 3 } else { 1 }
    }

    /// Likewise from the count.
    fn columns_to_p(&self) -> usize {
        usize::from(self.has_counts) + self.effect_columns()
    }

    fn columns(&self) -> usize {
        1 + self.columns_to_p() + usize::from(self.has_joint_tests)
    }

    fn starts_party(&self, place: &usize) -> bool {
        *place == 0 || self.variables[place - 1].party != self.variables[*place].party
    }

    fn lacks_counts(&self) -> bool {
        self.variables.iter().flat_map(|variable| &variable.rows).any(|row| row.individuals.is_none())
    }

    /// The cells of those columns, or else why there are none.
    fn cells(&self, row: &TableRow) -> Result<Vec<String>, String> {
        let is_ratio = self.results.ratio_name().is_some();
        let mut cells = match &row.effect {
            Effect::Absent(reason) => return Err(reason.clone()),
            Effect::Reference => vec!["reference".into()],
            Effect::Fitted(value) => effects([*value], is_ratio).into(),
            Effect::Debiased(found) => {
                let [estimate, low, high] = effects([found.estimate, found.low, found.high], is_ratio);
                vec![estimate, format!("{low} to {high}"), probability(found.p_value)]
            }
        };
        cells.resize(self.effect_columns(), String::new());
        Ok(cells)
    }
}

/// As many as the page takes, in their order: those that the plan names, and then the strongest.
fn strongest(variables: Vec<Variable>) -> Vec<Variable> {
    let mut ranked: Vec<_> = variables.into_iter().enumerate().collect();
    let is_named = |variable: &Variable| variable.adjusted || variable.joint_p_value.is_some();
    ranked.sort_by(|(_, a), (_, b)| is_named(b).cmp(&is_named(a)).then(b.strength.total_cmp(&a.strength)));
    ranked.truncate(MOST_VARIABLES);
    ranked.sort_by_key(|(place, _)| *place);
    ranked.into_iter().map(|(_, variable)| variable).collect()
}
