//! The assessment of a fit on held-out rows.

use crate::data::{Design, mean};
use crate::families;
use crate::network::{Finished, Party, Run};
use crate::with;
use alb_core::{Assessment, Estimator, Event, Family, Limits, Options, performance};
use std::cell::RefCell;

/// The fit, and what `read` finds in each assessment that a party has seen.
fn assessed<T>(parties: &[Party], run: Run, read: impl Fn(&Assessment) -> T) -> (Finished, Vec<T>) {
    let found = RefCell::new(vec![]);
    let observer = |_, event: Event| {
        if let Event::Assessed(assessment) = event {
            found.borrow_mut().push(read(assessment));
        }
    };
    (Run { observer: &observer, ..run }.fit(parties).unwrap(), found.into_inner())
}

fn draw(design: &Design, family: Family, seed: u64) -> Vec<Party> {
    if family == Family::Gaussian { design.draw(seed) } else { families::draw(design, family, seed) }
}

fn complete(rows: usize, features: usize) -> Design {
    Design { patterns: vec![(0b111, rows)], ..Design::pairs(0, features) }
}

#[test]
fn all_parties_find_the_same_bits_under_any_limits_and_the_fit_keeps_its_own() {
    let shared = |assessment: &Assessment| format!("{:?}", Assessment { own: &[], ..*assessment });
    let families = [Family::Gaussian, Family::Binomial, Family::Cox]
        .map(|family| Options { family, ..Options::DEFAULT });
    for options in families.into_iter().chain([Estimator::Discom, Estimator::CompleteCase].map(with)) {
        let parties = draw(&Design::pairs(60, 5).with_complete(55), options.family, 1);
        let run =
            || Run { options, adjusted: &|party| if party == 1 { &[2] } else { &[] }, ..Run::default() };
        let (fit, found) = assessed(&parties, run(), shared);
        assert_eq!(found, [&*found[0]; 3]);
        assert_eq!(assessed(&parties, Run { limits: Limits::SMALLEST, teams: 4, ..run() }, shared).1, found);

        let (without, none) = assessed(&parties, Run { assesses: &|party| party != 1, ..run() }, shared);
        assert_eq!((without.fit(), &without.features, none.len()), (fit.fit(), &fit.features, 0));
    }
}

#[test]
fn a_fit_with_nothing_to_tune_is_not_assessed() {
    let run = Run { options: Options { lambda: Some(0.1), ..with(Estimator::MeanFill) }, ..Run::default() };
    assert!(assessed(&complete(60, 3).draw(1), run, |_| ()).1.is_empty());
}

#[test]
fn counts_by_risk_and_period_give_what_all_pairs_give() {
    for family in [Family::Gaussian, Family::Binomial, Family::Cox] {
        let parties = draw(&complete(1500, 3), family, 2);
        let run = Run { options: Options { family, ..Options::DEFAULT }, ..Run::default() };
        let (fit, found) = assessed(&parties, run, |found| (found.apparent, found.performance.figure));
        let terms = || fit.all_features().zip(parties.iter().flat_map(|party| &party.columns));
        let predict = |row: usize| {
            fit.fit().intercept + terms().map(|(term, column)| term.coefficient * column[row]).sum::<f64>()
        };
        let predictions: Vec<_> = (0..1500).map(predict).collect();
        let exact = performance(family, &predictions, &parties[0].response, &mut [0; 3000], &mut [0.0; 4500]);
        let (exact, (apparent, held_out)) = (exact.unwrap().figure, found[0]);
        assert!((apparent - exact.value).abs() < 0.25 * exact.std_error, "{family:?}: {apparent} {exact:?}");
        assert!((held_out.std_error / exact.std_error - 1.0).abs() < 0.15, "{held_out:?} {exact:?}");
    }
}

#[test]
fn tuning_does_not_flatter_a_fit_to_noise() {
    let held_out = |seed| {
        let parties = Design { effect: 0.0, ..complete(60, 30) }.draw(seed);
        let run = Run { options: with(Estimator::MeanFill), ..Run::default() };
        assessed(&parties, run, |found| found.performance.figure.value).1[0]
    };
    // On noise, no fit beats the mean alone, whose R² is about -1/n. At each draw's best penalty it would seem to.
    let found = mean((0..200).map(held_out));
    assert!(found < -1.0 / 60.0, "{found}");
}

#[test]
fn a_block_without_an_effect_adds_nothing_and_stands_in_for_one_with() {
    // Two parties' first features correlate, and the response follows the first party's alone.
    let mut parties = Design { effect: 0.0, correlation: 0.8, ..complete(2000, 3) }.draw(3);
    let response: Vec<_> =
        parties[0].response.iter().zip(&parties[0].columns[0]).map(|(y, x)| y + 2.0 * x).collect();
    parties.iter_mut().for_each(|party| party.response.clone_from(&response));
    let read = |found: &Assessment| {
        let widths = [0b111, 0b110, 0b010, 0].map(|holders| {
            let [low, high] = found.forecaster.rule(holders, 0, &mut [0.0; 36]).margins();
            (high - low) / 3.92
        });
        (found.contributions.iter().map(|block| block.gain.value).collect::<Vec<_>>(), widths)
    };
    let (gains, widths) = &assessed(&parties, Run::default(), read).1[0];
    // Two copies explain 2 × 0.8² / 1.8 of the feature's variance, and one 0.8².
    let variances = [0.0, 1.0 - 1.28 / 1.8, 1.0 - 0.64, 1.0].map(|left: f64| 1.0 + 4.0 * left);
    assert!((gains[0] - (variances[1] - 1.0) / 5.0).abs() < 0.03, "{gains:?}");
    assert!(gains[1].abs().max(gains[2].abs()) < 0.003, "{gains:?}");
    assert!(
        widths.iter().zip(variances).all(|(width, variance)| (width / variance.sqrt() - 1.0).abs() < 0.06),
        "{widths:?}"
    );
}
