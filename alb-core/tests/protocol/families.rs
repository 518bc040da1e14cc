//! Logistic and Cox models, against their likelihoods on the pooled rows.

use crate::data::{Design, Pooled, Random, mean, standardized};
use crate::network::{Party, Run};
use crate::with;
use alb_core::{Candidate, Error, Estimator, Family, Limits, Options, Targets};

const FAMILIES: [Family; 2] = [Family::Binomial, Family::Cox];

/// A study whose responses follow from its numeric ones. Times are whole numbers, so that many are tied.
pub fn draw(design: &Design, family: Family, seed: u64) -> Vec<Party> {
    let mut parties = design.draw(seed);
    for party in &mut parties {
        for (&individual, y) in party.individuals.iter().zip(&mut party.response).filter(|(_, y)| !y.is_nan())
        {
            let (time, end) = (
                (3.0 * (2.5 - *y / 2.0).exp()).floor(),
                (20.0 * Random::new(individual as u64).uniform()).floor(),
            );
            *y = if family == Family::Cox {
                Family::survival(time.min(end), time <= end)
            } else {
                (*y > 5.5).into()
            };
        }
    }
    parties
}

/// Each individual's derivative of the log-likelihood in its linear predictor, by Efron's formula.
fn martingale_residuals(response: &[f64], predictors: &[f64]) -> Vec<f64> {
    let is_event = |row: usize| response[row].is_sign_positive();
    let mut residuals: Vec<f64> = (0..response.len()).map(|row| is_event(row).into()).collect();
    for time in (0..20).map(f64::from) {
        let is_tied = |row: usize| is_event(row) && response[row] == time;
        let tied = (0..response.len()).filter(|&row| is_tied(row)).count();
        for turn in 0..tied {
            let share = |row| {
                if is_tied(row) {
                    1.0 - turn as f64 / tied as f64
                } else {
                    (response[row].abs() >= time).into()
                }
            };
            let risks: Vec<f64> = (0..response.len()).map(|row| share(row) * predictors[row].exp()).collect();
            let total: f64 = risks.iter().sum();
            residuals.iter_mut().zip(risks).for_each(|(residual, risk)| *residual -= risk / total);
        }
    }
    residuals
}

#[test]
fn the_mean_filled_lasso_meets_its_likelihoods_optimality_conditions() {
    for family in FAMILIES {
        let (parties, lambda) = (draw(&Design::pairs(60, 8).with_complete(30), family, 1), 0.02);
        let options = Options {
            family,
            estimator: Estimator::MeanFill,
            lambda: Some(lambda),
            tolerance: 1e-7,
            ..Options::DEFAULT
        };
        let finished = Run { options, ..Run::default() }.fit(&parties).unwrap();
        let (x, mut response) = (standardized(finished.all_features()), vec![0.0; 210]);
        parties.iter().for_each(|party| {
            party.individuals.iter().zip(&party.response).for_each(|(&row, &y)| response[row] = y)
        });
        let filled = |column: Vec<f64>| {
            column.into_iter().map(|cell| if cell.is_nan() { 0.0 } else { cell }).collect()
        };
        let columns: Vec<Vec<f64>> = Pooled::new(&parties).columns.into_iter().map(filled).collect();
        let predictor = |row: usize| {
            finished.fit().baseline + columns.iter().zip(&x).map(|(column, x)| column[row] * x).sum::<f64>()
        };
        let predictors: Vec<_> = (0..210).map(predictor).collect();
        let residuals = match family {
            Family::Cox => martingale_residuals(&response, &predictors),
            _ => response.iter().zip(&predictors).map(|(y, odds)| y - 1.0 / (1.0 + (-odds).exp())).collect(),
        };
        assert!(mean(residuals.iter().copied()).abs() < 2e-7 && x.iter().filter(|&&x| x != 0.0).count() > 3);
        for (column, x) in columns.iter().zip(x) {
            let slope = mean(column.iter().zip(&residuals).map(|(cell, residual)| cell * residual));
            let violation = if x == 0.0 { slope.abs() - lambda } else { (slope - lambda.copysign(x)).abs() };
            assert!(violation < 2e-7, "{family:?} {violation}");
        }
    }
}

#[test]
fn results_do_not_depend_on_limits_or_teams() {
    for (family, noise) in FAMILIES.into_iter().flat_map(|family| [(family, 0.0), (family, 0.3)]) {
        let mut parties =
            draw(&Design { unlabelled: 0.1, ..Design::pairs(120, 5).with_complete(150) }, family, 2);
        // Some individuals are left with only a response.
        parties.push(Party { columns: vec![], ..parties[0].clone() });
        parties[..3].iter_mut().for_each(|party| party.retain(|individual| individual > 20));
        let fit = |limits, teams| {
            let (options, noise) = (Options { family, ..Options::DEFAULT }, &|_| noise);
            Run { options, limits, teams, noise, targets: &|_| Targets::All, ..Run::default() }
                .fit(&parties)
                .unwrap()
                .features
        };
        let expected = fit(Limits { channels: 3, batch: 8 }, 1);
        for features in &expected[..3] {
            let estimate = features[0].inference.unwrap().unwrap();
            assert!(estimate.p_value() < 0.01, "{family:?} {noise} {estimate:?}");
        }
        assert_eq!(fit(Limits::SMALLEST, 1), expected);
        assert_eq!(fit(Limits { channels: 2, batch: 3 }, 7), expected);
    }
}

#[test]
fn separation_gives_finite_results_and_too_few_events_an_error() {
    let fit = |threshold: f64| {
        let mut parties = Design { patterns: vec![(0b111, 200)], ..Design::pairs(0, 3) }.draw(3);
        let response: Vec<f64> = parties[0].columns[0].iter().map(|&x| (x > threshold).into()).collect();
        parties.iter_mut().for_each(|party| party.response.clone_from(&response));
        let options = Options { family: Family::Binomial, ..Options::DEFAULT };
        Run { options, targets: &|_| Targets::All, ..Run::default() }.fit(&parties)
    };
    let separated = fit(0.0).unwrap();
    let feature = separated.features[0][0];
    assert!((3.0..100.0).contains(&feature.coefficient), "{feature:?}");
    let [low, high] = feature.inference.unwrap().unwrap().interval(0.95);
    assert!(low > 0.0 && high < 1000.0, "{low} {high}");
    assert_eq!(fit(9.0), Err(Error::TooFewEvents { found: 0, needed: 5 }));
}

#[test]
fn a_few_rows_that_strong_effects_separate_give_moderate_odds_ratios() {
    let patterns = vec![(0b1111, 25), (0b0111, 25), (0b1011, 10)];
    let design = Design { patterns, features: vec![40; 4], effect: 3.0, ..Design::pairs(0, 0) };
    for seed in 0..30 {
        let options = Options { family: Family::Binomial, ..Options::DEFAULT };
        let fit = Run { options, ..Run::default() }.fit(&draw(&design, Family::Binomial, seed)).unwrap();
        assert!(standardized(fit.all_features()).iter().all(|x| x.abs() < 8.0), "{seed}");
    }
}

#[test]
fn a_cox_model_stays_stable_where_a_predictor_equals_a_selection_score() {
    let design = Design { patterns: vec![(0b111, 700)], features: vec![3; 3], ..Design::pairs(0, 0) };
    for seed in 0..20 {
        let mut parties = draw(&design, Family::Cox, seed);
        // Each stage is measured on those with a high value of the one effect in the stage before.
        let [first, second] = [0, 1].map(|party| parties[party].columns[0].clone());
        let passes =
            |values: &[f64], row: usize| values[row] + Random::new(seed + row as u64).normal() > -0.3;
        parties[1].retain(|row| passes(&first, row));
        parties[2].retain(|row| passes(&first, row) && passes(&second, row));
        let options = Options { family: Family::Cox, lambda: Some(0.8), ..with(Estimator::Refined) };
        let fit = Run { options, targets: &|_| Targets::Only(&[0]), ..Run::default() }.fit(&parties).unwrap();
        for own in &fit.features {
            let estimate = own[0].inference.unwrap().unwrap();
            assert!(
                (own[0].coefficient - estimate.value).abs() < 3.0 * estimate.std_error
                    && estimate.std_error < 0.2,
                "{seed} {own:?}"
            );
        }
    }
}

#[test]
fn with_few_events_the_default_is_the_mean_filled_lasso() {
    let design = Design { patterns: vec![(0b111, 24), (0b011, 12)], ..Design::pairs(0, 10) };
    let options = Options { family: Family::Binomial, ..Options::DEFAULT };
    for seed in 0..5 {
        let found = Run { options, ..Run::default() }.fit(&draw(&design, Family::Binomial, seed)).unwrap();
        assert!(found.fit().components.iter().all(|component| component.candidate == Candidate::MeanFill));
    }
}
