//! Adjusted features and joint tests.

use crate::data::{Design, Pooled, least_squares};
use crate::network::{Party, Run};
use crate::with;
use alb_core::{Error, Estimator, Event, JointTest, Limits, NoInterval, Options, Targets};
use std::cell::RefCell;

fn complete(rows: usize, features: usize, effect: f64) -> Design {
    Design { patterns: vec![(0b111, rows)], effect, ..Design::pairs(0, features) }
}

fn tests(parties: &[Party], run: Run) -> Vec<Result<JointTest, NoInterval>> {
    let found = RefCell::new(vec![]);
    let observer = |at: usize, event: Event| {
        if let (0, Event::Tested { result, .. }) = (at, event) {
            found.borrow_mut().push(result);
        }
    };
    Run { observer: &observer, ..run }.fit(parties).unwrap();
    found.into_inner()
}

#[test]
fn a_lasso_leaves_no_gradient_on_adjusted_features() {
    let parties = Design::pairs(60, 8).with_complete(40).draw(1);
    let options = Options { lambda: Some(0.3), tolerance: 1e-10, ..with(Estimator::MeanFill) };
    let found = Run { options, adjusted: &|party| [&[3, 5][..], &[], &[0]][party], ..Run::default() }
        .fit(&parties)
        .unwrap();
    let x: Vec<_> = found.all_features().map(|feature| feature.coefficient * feature.scale).collect();
    for (feature, gradient) in Pooled::new(&parties).lasso_gradient(&x, false).into_iter().enumerate() {
        let penalty = if [3, 5, 16].contains(&feature) { 0.0 } else { 0.3 };
        assert!(gradient.abs() < penalty + 1e-8, "{feature}: {gradient}");
        assert!(x[feature] == 0.0 || gradient.abs() > penalty - 1e-8, "{feature}: {gradient}");
    }
}

#[test]
fn with_no_other_effect_the_default_is_least_squares_on_the_adjusted_features() {
    let parties = complete(400, 6, 0.0).draw(2);
    let found =
        Run { adjusted: &|party| [&[1][..], &[1], &[]][party], ..Run::default() }.fit(&parties).unwrap();
    let columns = [parties[0].columns[1].clone(), parties[1].columns[1].clone()];
    for (party, expected) in least_squares(&columns, &parties[0].response)[..2].iter().enumerate() {
        let gap = (found.features[party][1].coefficient - expected.value) / expected.std_error;
        assert!(gap.abs() < 0.1, "{party}: {gap}");
    }
}

#[test]
fn too_many_adjusted_features_are_refused() {
    let run = Run { adjusted: &|_| &[0, 1, 2, 3], ..Run::default() };
    assert!(
        matches!(run.fit(&complete(30, 6, 1.0).draw(1)), Err(Error::Misuse(text)) if text.contains("adjusted"))
    );
}

#[test]
fn with_many_rows_the_test_of_one_feature_is_that_of_its_interval() {
    let parties = complete(600, 5, 0.1).draw(3);
    let run = || Run {
        groups: &|party| if party == 1 { &[&[0]] } else { &[&[]] },
        targets: &|_| Targets::All,
        ..Run::default()
    };
    let estimate = run().fit(&parties).unwrap().features[1][0].inference.unwrap().unwrap();
    let test = tests(&parties, run())[0].unwrap();
    assert_eq!(test.df, 1.0);
    assert!(
        (test.statistic.sqrt() - (estimate.value / estimate.std_error).abs()).abs() < 1e-3,
        "{test:?} {estimate:?}"
    );
}

#[test]
fn tests_tell_an_effect_from_none_and_keep_their_bits_under_any_limits() {
    let mut parties = Design { effect: 0.6, ..Design::pairs(70, 20) }.draw(4);
    parties[0].columns[9].fill(1.0);
    let groups: &dyn Fn(usize) -> &'static [&'static [usize]] =
        &|party| if party == 0 { &[&[0, 1, 2], &[3, 4], &[9]] } else { &[&[], &[5], &[]] };
    let found = tests(&parties, Run { groups, ..Run::default() });
    assert!(found[0].unwrap().p_value() < 1e-3, "{found:?}");
    assert!(found[1].unwrap().p_value() > 0.01, "{found:?}");
    assert_eq!(found[2], Err(NoInterval::Constant));
    assert_eq!(found, tests(&parties, Run { groups, limits: Limits::SMALLEST, teams: 2, ..Run::default() }));
}

#[test]
fn parties_must_ask_for_equally_many_tests() {
    let run = Run { groups: &|party| if party == 0 { &[&[0]] } else { &[] }, ..Run::default() };
    assert!(matches!(run.fit(&complete(60, 3, 1.0).draw(1)), Err(Error::Disagreement { .. })));
}
