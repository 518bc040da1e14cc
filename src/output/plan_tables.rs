//! The CSV files that answer an analysis plan: the joint tests, and the table for a paper.

use super::run::Run;
use super::tables::{number, ratio_cell, text_cell};
use crate::types::paper_table::Effect;
use std::io::{self, Write};

pub(super) const TESTS_SIGNATURE: &str = "group,statistic,df,p_value";
pub(super) const PAPER_SIGNATURE: &str = "party,variable,level,n,";

pub(super) fn write_tests(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(TESTS_SIGNATURE.split(','))?;
    for test in &run.results.tests {
        let numbers = test.result.map(|found| [found.statistic, found.df, found.p_value].map(number));
        csv.write_record([text_cell(&test.group).into()].into_iter().chain(numbers.unwrap_or_default()))?;
    }
    csv.flush()
}

pub(super) fn write_paper_table(&Run { results, .. }: &Run, out: &mut dyn Write) -> io::Result<()> {
    let ratio = results.ratio_name().map(|name| name.replace(' ', "_"));
    let effect = |value: f64| if ratio.is_some() { ratio_cell(libm::exp(value)) } else { number(value) };
    let mut csv = csv::Writer::from_writer(out);
    let estimate = ratio.as_deref().unwrap_or("estimate");
    let rest = [estimate, "ci_low", "ci_high", "p_value", "joint_p_value", "note"];
    csv.write_record(PAPER_SIGNATURE.split_terminator(',').chain(rest))?;
    for variable in results.paper_table() {
        for (place, row) in variable.rows.iter().enumerate() {
            let mut numbers: [String; 4] = Default::default();
            let note = match &row.effect {
                Effect::Reference => "reference",
                Effect::Absent(reason) => reason,
                Effect::Fitted(value) => {
                    numbers[0] = effect(*value);
                    if variable.adjusted { "no penalty" } else { "penalized" }
                }
                Effect::Debiased(found) => {
                    numbers = [
                        effect(found.estimate),
                        effect(found.low),
                        effect(found.high),
                        number(found.p_value),
                    ];
                    ""
                }
            };
            let names = [variable.party, variable.name, row.level.unwrap_or_default()];
            let individuals = row.individuals.map(|count| count.to_string()).unwrap_or_default();
            let joint = variable.joint_p_value.filter(|_| place == 0).map(number).unwrap_or_default();
            let cells = names.into_iter().map(|name| text_cell(name).into()).chain([individuals]);
            csv.write_record(cells.chain(numbers).chain([joint, note.into()]))?;
        }
    }
    csv.flush()
}
