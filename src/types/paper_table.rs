//! The results as a paper sets them out: by variable, with a row for each category.

use super::results::{Coefficient, Indicator, Interval, PartyResults, Results};

/// One column of a party's data, in the table for a paper.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable<'a> {
    /// Its party.
    pub party: &'a str,
    /// The column's name.
    pub name: &'a str,
    /// Whether it had no penalty.
    pub adjusted: bool,
    /// The p-value of a joint test of just this column, if there was one.
    pub joint_p_value: Option<f64>,
    /// One row for a measurement. Otherwise the reference category, and then the others.
    pub rows: Vec<TableRow<'a>>,
    /// That of its strongest feature, by which a long table is cut.
    pub(crate) strength: f64,
}

/// A measurement, or one category.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TableRow<'a> {
    /// The category.
    pub level: Option<&'a str>,
    /// The analysed individuals in it, or those with the measurement. See [`Coefficient::observed`].
    pub individuals: Option<u64>,
    /// The effect of one unit, or of the category against the reference.
    pub effect: Effect<'a>,
}

/// What a row of the table shows. In a logistic or Cox model, its numbers are logarithms of ratios.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect<'a> {
    /// The other categories are compared with this one.
    Reference,
    /// An estimate with its interval.
    Debiased(&'a Interval),
    /// The fitted coefficient, where no interval was asked for at all.
    Fitted(f64),
    /// Why there is no interval.
    Absent(String),
}

fn column_of(feature: &Coefficient) -> &str {
    feature.indicator.as_ref().map_or(&feature.feature, |indicator| &indicator.column)
}

impl<F> Results<F> {
    /// The variables for which an interval was asked, in the order of their files. If none was, those that are in the
    /// fitted model. The two kinds of estimate never share a table.
    pub fn paper_table(&self) -> Vec<Variable<'_>> {
        let inferred = self.has_inference();
        let is_shown = |feature: &Coefficient| {
            if inferred { feature.inference.is_some() } else { feature.value != 0.0 || feature.adjusted }
        };
        let columns = self.parties.iter().flat_map(|party| {
            party
                .features
                .chunk_by(|a, b| column_of(a) == column_of(b))
                .map(move |features| (party, features))
        });
        let shown = columns.filter(|(_, features)| features.iter().any(is_shown));
        shown.map(|(party, features)| self.variable(party, features, inferred)).collect()
    }

    fn variable<'a>(
        &self,
        party: &'a PartyResults,
        features: &'a [Coefficient],
        inferred: bool,
    ) -> Variable<'a> {
        let row = |feature: &'a Coefficient| TableRow {
            level: feature.indicator.as_ref().map(|indicator| &*indicator.level),
            individuals: feature
                .indicator
                .as_ref()
                .map_or(feature.observed, |indicator| indicator.individuals),
            effect: match feature.interval() {
                Some(interval) => Effect::Debiased(interval),
                None if inferred => Effect::Absent(feature.no_interval().unwrap_or("not asked for".into())),
                None => Effect::Fitted(feature.value),
            },
        };
        let others: Vec<_> = features.iter().map(row).collect();
        let reference = features[0].indicator.as_ref().map(|Indicator { reference, .. }| TableRow {
            level: Some(reference),
            individuals: features[0]
                .observed
                .and_then(|all| others.iter().try_fold(all, |rest, row| rest.checked_sub(row.individuals?))),
            effect: Effect::Reference,
        });
        let name = column_of(&features[0]);
        let is_of_column = |group: &str| {
            let bare = group.strip_prefix(&party.name).and_then(|rest| rest.strip_prefix(':'));
            bare.unwrap_or(group) == name
        };
        let test = self.tests.iter().find(|test| is_of_column(&test.group));
        Variable {
            party: &party.name,
            name,
            adjusted: features.iter().all(|feature| feature.adjusted),
            joint_p_value: test.and_then(|test| Some(test.result.ok()?.p_value)),
            strength: features.iter().filter_map(|feature| feature.strength(inferred)).fold(0.0, f64::max),
            rows: reference.into_iter().chain(others).collect(),
        }
    }
}
