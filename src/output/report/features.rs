//! The table of all features. The page holds its first rows as markup, and all of them as data for the script.

use super::text::{capitalized, legible};
use crate::types::numbers::{count, figure, percent, probability, ratios};
use crate::types::results::{Coefficient, Results};
use askama::Template;
use serde::Serialize;
use std::borrow::Cow;

/// The rows that are shown at a time.
const PAGE: usize = 25;

/// A feature with its party's index.
pub type Ranked<'a> = (usize, &'a Coefficient);

/// The features with an interval by rising p-value, then the others by falling effect of one standard deviation.
pub fn ranked(results: &Results) -> Vec<Ranked<'_>> {
    let parties = results.parties.iter().enumerate();
    let mut ranked: Vec<_> = parties
        .flat_map(|(index, party)| party.features.iter().map(move |feature| (index, feature)))
        .collect();
    // Numbers without a sign are in the order of their bits.
    ranked.sort_by_cached_key(|(_, feature)| {
        std::cmp::Reverse(match feature.interval() {
            Some(interval) => (true, (interval.estimate / interval.std_error).abs().to_bits()),
            None => (false, (feature.value * feature.scale).abs().to_bits()),
        })
    });
    ranked
}

#[derive(Template)]
#[template(config = "src/output/report/askama.toml", path = "features.html")]
pub struct FeatureTable<'a> {
    results: &'a Results,
    /// The headings after the party and the feature.
    columns: Vec<String>,
    data: Data<'a>,
}

impl askama::filters::HtmlSafe for FeatureTable<'_> {}

#[derive(Serialize)]
struct Data<'a> {
    page: usize,
    parties: Vec<Cow<'a, str>>,
    rows: Vec<Row>,
}

/// The party's index, the name, and the other cells as they are shown, with `|` between them. In a row with
/// three such cells, the last is the reason for having no interval.
#[derive(Serialize)]
struct Row(usize, String, String);

impl<'a> FeatureTable<'a> {
    pub fn new(results: &'a Results, ranked: &[Ranked<'a>]) -> Self {
        let mut columns = vec!["Coefficient", "Per SD"];
        let name = results.ratio_name().map(capitalized);
        if results.has_inference() {
            let names = match &name {
                Some(name) => ["Estimate", name],
                None => ["Estimate", "SE"],
            };
            columns.extend(names.into_iter().chain(["Lower", "Upper", "p", "Holm p", "q"]));
        }
        let columns = columns.into_iter().map(String::from).collect();
        let rows = ranked.iter().map(|&(party, feature)| {
            Row(party, legible(&feature.label()).into(), cells(feature, name.is_some()))
        });
        let parties = results.parties.iter().map(|party| legible(&party.name)).collect();
        Self { results, columns, data: Data { page: PAGE, parties, rows: rows.collect() } }
    }
}

fn cells(feature: &Coefficient, is_ratio: bool) -> String {
    let mut cells = figure(feature.value);
    let mut add = |cell: String| cells.extend(["|", &cell]);
    add(figure(feature.value * feature.scale));
    match (feature.interval(), feature.no_interval()) {
        (Some(found), _) => {
            add(figure(found.estimate));
            if is_ratio {
                ratios([found.estimate, found.low, found.high]).into_iter().for_each(&mut add);
            } else {
                [found.std_error, found.low, found.high].map(figure).into_iter().for_each(&mut add);
            }
            [found.p_value, found.p_holm, found.q_value].map(probability).into_iter().for_each(add);
        }
        // A bar in a name must not begin another cell.
        (_, Some(reason)) => add(format!("no interval: {}", legible(&reason).replace('|', "¦"))),
        (None, None) => {}
    }
    cells
}
