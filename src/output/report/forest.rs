//! The strongest features, by party, on a common scale: one standard deviation, or yes against no.

use super::chart::{
    Axis, Canvas, Drawn, FAINT, GRID, INK, MUTED, Svg, WIDTH, font, line, party_colour, party_label, picture,
};
use super::common::SIGNIFICANT;
use super::features::Ranked;
use super::text::{capitalized, feature_label, legible, shortened};
use crate::types::numbers::{aligned, counted, percent, probability, ratios, tick};
use crate::types::results::{Coefficient, Results};
use askama::Template;
use plotters::{prelude::*, style::text_anchor::HPos};

const MOST_FEATURES: usize = 15;
/// The rows that may be added for large coefficients without an interval.
const MOST_ADDED: usize = 5;

const HEAD: i32 = 26;
const ROW: i32 = 22;
const FOOT: i32 = 44;
const NAMES: i32 = 110;
const PLOT: (i32, i32) = (325, 625);
/// The letters that fit between the names' start and the plot, and the pixels that each further one takes.
const LETTERS: usize = 29;
const LETTER: usize = 7;
const MOST_LETTERS: usize = 43;
const NUMBERS: i32 = 682;

#[derive(Template)]
#[template(config = "src/output/report/askama.toml", path = "forest.html")]
pub struct Forest<'a> {
    results: &'a Results,
    response: &'a str,
    picture: Option<Svg>,
    /// How many of the features in the picture have an interval, and how many have none.
    tested: usize,
    untested: usize,
    /// The features that were refused an interval.
    refused: usize,
    has_indicators: bool,
}

impl askama::filters::HtmlSafe for Forest<'_> {}

impl<'a> Forest<'a> {
    pub fn new(results: &'a Results, response: &'a str, ranked: &[Ranked]) -> Drawn<Self> {
        let strongest = strongest(ranked);
        let mut rows = strongest.clone();
        rows.sort_by_key(|row| strongest.iter().position(|other| other.0 == row.0));
        let tested = rows.iter().filter(|(_, feature)| feature.interval().is_some()).count();
        let height = HEAD + ROW * rows.len() as i32 + FOOT;
        let draw = |canvas: &Canvas| draw(canvas, results, response, &rows, tested > 0);
        Ok(Self {
            results,
            response,
            picture: (!rows.is_empty()).then(|| picture(WIDTH, height, draw)).transpose()?,
            tested,
            untested: rows.len() - tested,
            has_indicators: has_indicators(&rows),
            refused: ranked.iter().filter(|(_, feature)| matches!(feature.inference, Some(Err(_)))).count(),
        })
    }
}

/// The first of the ranking, and any effect as large as theirs that ranks low only for want of an interval.
fn strongest<'a>(ranked: &[Ranked<'a>]) -> Vec<Ranked<'a>> {
    let (first, rest) = ranked.split_at(MOST_FEATURES.min(ranked.len()));
    let estimates =
        first.iter().filter_map(|(_, feature)| Some(feature.interval()?.estimate * feature.scale));
    let least = estimates.map(f64::abs).fold(f64::INFINITY, f64::min);
    let untested = rest.iter().filter(|(_, feature)| feature.interval().is_none());
    let added =
        untested.take(MOST_ADDED).filter(|(_, feature)| (feature.value * feature.scale).abs() >= least);
    let notable = |(_, feature): &&Ranked| feature.interval().is_some() || feature.value != 0.0;
    first.iter().chain(added).filter(notable).copied().collect()
}

/// Ratios for one standard deviation are on one scale, so they need no more digits near 1.
fn common_ratio(logarithm: f64) -> String {
    if logarithm.abs() < 2.3 { format!("{:.2}", libm::exp(logarithm)) } else { ratios([logarithm]).concat() }
}

fn has_indicators(rows: &[Ranked]) -> bool {
    rows.iter().any(|(_, feature)| feature.indicator.is_some())
}

/// The estimate and its interval's ends, for one step.
fn per_step(feature: &Coefficient) -> Option<[f64; 3]> {
    feature
        .interval()
        .map(|found| [found.estimate, found.low, found.high].map(|value| value * feature.step()))
}

fn draw(canvas: &Canvas, results: &Results, response: &str, rows: &[Ranked], tested: bool) -> Drawn {
    let marks = rows.iter().flat_map(|(_, feature)| {
        per_step(feature).into_iter().flatten().chain([feature.value * feature.step()])
    });
    let largest = marks.clone().map(f64::abs).fold(0.0, f64::max);
    let is_ratio = results.ratio_name().is_some();
    let figure = |value: f64| if is_ratio { common_ratio(value) } else { aligned(value, largest) };

    let longest = rows.iter().map(|(_, feature)| feature.label().chars().count()).max().unwrap_or(0);
    let letters = (longest + longest / 8).clamp(LETTERS, MOST_LETTERS);
    let left = PLOT.0 + (LETTER * (letters - LETTERS)) as i32;
    let (plot, numbers) = if tested { ((left, PLOT.1), NUMBERS) } else { ((left, WIDTH - 90), WIDTH) };
    let size = if marks.clone().any(|mark| figure(mark.abs()).len() > 5) { 11 } else { 13 };
    let (marks, ticks) = (marks.chain([0.0]), if letters > LETTERS { 6 } else { 9 });
    let axis = if is_ratio { Axis::of_ratios(marks, ticks) } else { Axis::linear(marks, ticks) }
        .across(plot.1 - plot.0);
    let x = |value: f64| axis.map(&if is_ratio { libm::exp(value) } else { value }, plot);
    let bottom = HEAD + ROW * rows.len() as i32;

    let heading = |text: &str, x, anchor| canvas.draw_text(text, &font(12, MUTED, anchor), (x, HEAD / 2));
    heading("Party", 0, HPos::Left)?;
    heading("Feature", NAMES, HPos::Left)?;
    heading(if has_indicators(rows) { "Effect" } else { "Per SD" }, numbers, HPos::Right)?;
    if tested {
        heading(&format!("{} interval", percent(results.confidence)), numbers + 12, HPos::Left)?;
        heading("Holm p", WIDTH, HPos::Right)?;
    }
    for &value in &axis.ticks {
        let x = axis.map(&value, plot);
        line(canvas, (x, HEAD), (x, bottom + 4), GRID)?;
        canvas.draw_text(&tick(value), &font(12, MUTED, HPos::Center), (x, bottom + 14))?;
    }
    let effect =
        results.ratio_name().map_or_else(|| format!("Change in {}", shortened(response, 40)), capitalized);
    let or_category = if has_indicators(rows) { ", or for a category against its reference" } else { "" };
    let title = format!("{effect} for one standard deviation (SD){or_category}");
    canvas.draw_text(&title, &font(12, MUTED, HPos::Center), ((plot.0 + plot.1) / 2, bottom + 34))?;
    line(canvas, (x(0.0), HEAD), (x(0.0), bottom + 4), MUTED)?;
    line(canvas, (0, bottom), (WIDTH, bottom), FAINT)?;

    for (place, &(party, feature)) in rows.iter().enumerate() {
        let (top, colour) = (HEAD + ROW * place as i32, party_colour(results, party));
        let y = top + ROW / 2;
        let cell = |text: &str, x, anchor| canvas.draw_text(text, &font(13, INK, anchor), (x, y));
        if place == 0 || rows[place - 1].0 != party {
            line(canvas, (0, top), (WIDTH, top), if place == 0 { FAINT } else { GRID })?;
            cell(&party_label(results, party, 14), 0, HPos::Left)?;
        }
        let names = rows.iter().map(|row| row.1.feature.as_str());
        cell(&feature_label(feature, names, letters), NAMES, HPos::Left)?;
        let fitted = feature.value * feature.step();
        let Some((found, [estimate, low, high])) = feature.interval().zip(per_step(feature)) else {
            cell(&figure(fitted), numbers, HPos::Right)?;
            if tested {
                canvas.draw(&Cross::new((x(fitted), y), 3, MUTED))?;
            } else {
                canvas.draw(&Rectangle::new([(x(0.0), y - 5), (x(fitted), y + 5)], colour.filled()))?;
            }
            continue;
        };
        line(canvas, (x(low), y), (x(high), y), colour.stroke_width(2))?;
        canvas.draw(&Circle::new((x(estimate), y), 5, colour.filled()))?;
        if found.p_holm > SIGNIFICANT {
            canvas.draw(&Circle::new((x(estimate), y), 3, WHITE.filled()))?;
        }
        cell(&figure(estimate), numbers, HPos::Right)?;
        let ends = format!("{} to {}", figure(low), figure(high));
        canvas.draw_text(&ends, &font(size, MUTED, HPos::Left), (numbers + 12, y))?;
        cell(&probability(found.p_holm), WIDTH, HPos::Right)?;
    }
    Ok(())
}
