//! How much work a fit takes and who does it, in counts.

use crate::data::{Design, powers};
use crate::network::{Message, Party, Run};
use crate::with;
use alb_core::{Candidate, Error, Estimator, Event, Grid, Options, Participant, Recipe, Score, Targets};
use std::cell::RefCell;

/// The validation curve of a candidate, as the first party's copies report it.
fn curve(parties: &[Party], run: Run, wanted: Candidate) -> Vec<Score> {
    let scores = RefCell::new(Vec::new());
    let observer = |endpoint: usize, event: Event| match event {
        Event::Validated { candidate, score, .. }
            if endpoint.is_multiple_of(parties.len()) && candidate == wanted =>
        {
            scores.borrow_mut().push(score)
        }
        _ => {}
    };
    Run { observer: &observer, ..run }.fit(parties).unwrap();
    scores.into_inner()
}

#[test]
fn teams_share_out_the_folds_and_find_the_same_curves() {
    // The thin overlap gives the loss a term that is not any one fold's.
    let patterns = vec![(0b011, 90), (0b101, 90), (0b110, 8)];
    let parties = Design { patterns, ..Design::pairs(0, 20) }.draw(1);
    for candidate in [Candidate::MeanFill, Candidate::Refined(Recipe::Plain)] {
        let alone = curve(&parties, Run::default(), candidate);
        assert!(alone.len() > 3);
        for teams in [2, 4, 7, 16] {
            assert_eq!(curve(&parties, Run { teams, ..Run::default() }, candidate), alone);
        }
    }

    // Only tuning sends predictors here, and it sends each fold's once.
    let predictors = |teams: usize| {
        let bytes = RefCell::new(vec![0; teams]);
        let count = |message: &Message| {
            bytes.borrow_mut()[message.from / 3] +=
                if message.bytes[0] == 5 { message.bytes.len() } else { 0 };
            (vec![message.bytes.clone()], 0)
        };
        let fit = Run { teams, fault: Some(&count), ..Run::default() }.fit(&parties).unwrap();
        (fit.features, bytes.into_inner())
    };
    let ((expected, alone), (found, shared)) = (predictors(1), predictors(15));
    assert_eq!(found, expected);
    assert!(shared.iter().all(|&bytes| bytes > 0 && bytes < alone[0] / 4), "{shared:?} of {alone:?}");
}

#[test]
fn teams_with_different_limits_find_the_same_intervals() {
    let parties = Design::pairs(60, 10).draw(5);
    let run = Run { targets: &|_| Targets::All, ..Run::default() };
    let adjust = |participant: &mut Participant| participant.limits.batch -= 3 * participant.seat.team;
    let found = Run { teams: 3, adjust: &adjust, ..run }.fit(&parties).unwrap();
    assert_eq!(found.features, run.fit(&parties).unwrap().features);
}

#[test]
fn a_grid_that_fails_gives_the_same_error_with_any_teams() {
    let parties = powers();
    let grid = Some(Grid { count: 2, ratio: 1e-6 });
    let options = Options { grid, folds: 2, tolerance: 1e-13, ..with(Estimator::MeanFill) };
    let [alone, shared] =
        [1, 2].map(|teams| Run { options, teams, ..Run::default() }.fit(&parties).unwrap_err());
    assert!(matches!(alone, Error::NotConverged { .. }), "{alone:?}");
    assert_eq!(shared, alone);
}

#[test]
fn a_lasso_path_starts_each_solve_near_its_end() {
    let parties = Design { correlation: 0.8, ..Design::pairs(300, 4) }.draw(2);
    let options = Options { grid: Some(Grid { count: 100, ratio: 0.01 }), ..with(Estimator::MeanFill) };
    let sweeps = Run { options, ..Run::default() }.fit(&parties).unwrap().outcomes[0].traffic.sweeps;
    // Starting from the last solution instead, each of the 500 solves would take nearly seven.
    assert!(sweeps < 500 * 5, "{sweeps}");
}

#[test]
fn many_rows_do_not_fill_a_refined_path_with_false_features() {
    let mut parties = Design::pairs(10_000, 10).draw(3);
    for party in &mut parties {
        let (effect, others) = party.columns.split_first_mut().unwrap();
        others.iter_mut().for_each(|other| other.iter_mut().zip(&*effect).for_each(|(x, e)| *x += 2.0 * e));
    }
    let first = curve(&parties, Run::default(), Candidate::Refined(Recipe::Sharp))[0];
    assert_eq!(first.active, 3.0);
}

#[test]
fn tuning_ends_once_many_more_features_have_brought_no_gain() {
    let parties = Design::pairs(150, 1000).draw(4);
    let scores = curve(&parties, Run::default(), Candidate::Refined(Recipe::Plain));
    let best = scores.iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).unwrap();
    let overgrown = scores.iter().position(|score| score.active > 1.5 * best.active + 50.0);
    assert_eq!(overgrown, Some(scores.len() - 1), "{scores:?}");
}

#[test]
fn tall_data_take_their_curvature_from_one_fold_unless_a_feature_is_rare() {
    let mut parties = Design::pairs(3000, 5).draw(6);
    let fit = |parties: &[Party]| {
        let found =
            Run { options: Options { lambda: Some(1.0), ..with(Estimator::Refined) }, ..Run::default() }
                .fit(parties)
                .unwrap();
        let effects = found.features.iter().map(|features| (features[0].coefficient - 1.0).abs());
        assert!(effects.fold(0.0, f64::max) < 0.06);
        let traffic = found.outcomes[1].traffic;
        traffic.sweep_bytes as f64 / traffic.sweeps as f64
    };
    let sampled = fit(&parties);
    parties[0].columns[4] = (0..6000).map(|row| f64::from(row < 12)).collect();
    let whole = fit(&parties);
    assert!(sampled < 0.7 * whole, "{sampled} against {whole}");
}

#[test]
fn many_parties_recover_their_effects() {
    let patterns = (0..12).map(|absent| (0xfff & !(0b101 << absent), 80)).collect();
    let parties = Design { patterns, features: vec![2; 12], ..Design::pairs(0, 0) }.draw(7);
    let found = Run::default().fit(&parties).unwrap();
    assert!(found.features.iter().all(|own| (own[0].coefficient - 1.0).abs() < 0.25), "{:?}", found.features);
}
