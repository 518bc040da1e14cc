//! The optimality conditions, convergence, traffic and memory.

use crate::data::{Design, Pooled, Random, standardized};
use crate::network::{Finished, IN_CORE, Party, Run};
use crate::{fixed, with};
use alb_core::{Candidate, Error, Estimator, Event, Limits, Options, Targets};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};

fn assert_optimal(parties: &[Party], finished: &Finished, tolerance: f64) {
    let (pooled, x, component) =
        (Pooled::new(parties), standardized(finished.all_features()), finished.fit().components[0]);
    let gradient = match component.candidate {
        Candidate::Discom { alpha1, alpha2 } => pooled.discom_gradient(&x, alpha1, alpha2),
        other => pooled.lasso_gradient(&x, other == Candidate::CompleteCase),
    };
    for (x, gradient) in x.iter().zip(gradient) {
        let violation = if *x == 0.0 {
            gradient.abs() - component.lambda
        } else {
            (gradient + component.lambda.copysign(*x)).abs()
        };
        assert!(violation < tolerance, "{violation} for {component:?}");
    }
}

#[test]
fn random_overlaps_meet_the_optimality_conditions() {
    let mut fitted = [0; 3];
    for seed in 0..60 {
        let parties = Design::random(&mut Random::new(seed)).draw(seed);
        for (estimator, fitted) in
            [Estimator::Discom, Estimator::MeanFill, Estimator::CompleteCase].into_iter().zip(&mut fitted)
        {
            let options =
                Options { lambda: (seed % 2 == 0).then_some(0.05), tolerance: 1e-9, ..with(estimator) };
            match (Run { options, ..Run::default() }).fit(&parties) {
                Ok(finished) => {
                    assert_optimal(&parties, &finished, 1e-8);
                    *fitted += 1;
                }
                Err(error) => assert!(matches!(error, Error::TooFewRows { .. }), "seed {seed}: {error}"),
            }
        }
    }
    assert!(fitted[0] > 55 && fitted[1] > 55 && fitted[2] > 15, "{fitted:?}");
}

#[test]
fn large_working_sets_and_long_columns_meet_the_optimality_conditions() {
    let parties = Design::pairs(600, 170).draw(1);
    for options in [
        fixed(0.002, 0.4, 0.3),
        Options { lambda: Some(0.002), tolerance: 1e-9, ..with(Estimator::MeanFill) },
    ] {
        let finished = Run { options, ..Run::default() }.fit(&parties).unwrap();
        assert!(finished.fit().active > 3 * 140);
        assert_optimal(&parties, &finished, 1e-8);
    }
}

#[test]
fn sixty_four_parties_fit() {
    let mut random = Random::new(5);
    let patterns = (0..150)
        .map(|_| ((0..64).fold(0, |holders, party| holders | u64::from(random.below(4) > 0) << party), 1))
        .collect();
    let parties =
        Design { patterns, features: vec![2; 64], unlabelled: 0.1, effect: 0.1, correlation: 0.36 }.draw(5);
    assert_optimal(
        &parties,
        &Run { options: fixed(0.1, 0.5, 0.3), ..Run::default() }.fit(&parties).unwrap(),
        1e-8,
    );
}

#[test]
fn the_error_falls_geometrically_with_sweeps() {
    let parties = Design::pairs(100, 60).draw(2);
    let run = |tolerance: f64| {
        let violations = RefCell::new(vec![]);
        let observer = &|party, event: Event| {
            if let (0, Event::Sweep { violation }) = (party, event) {
                violations.borrow_mut().push(violation);
            }
        };
        let finished =
            Run { options: Options { tolerance, ..fixed(0.1, 0.5, 0.5) }, observer, ..Run::default() }
                .fit(&parties)
                .unwrap();
        (standardized(finished.all_features()), violations.into_inner())
    };
    let (exact, violations) = run(1e-13);
    assert!(
        violations.len() > 10 && violations.windows(4).all(|sweeps| sweeps[3] < 0.5 * sweeps[0]),
        "{violations:?}"
    );
    for tolerance in [1e-4, 1e-6, 1e-8, 1e-10] {
        let (x, sweeps) = run(tolerance);
        let error = x.iter().zip(&exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(error < 0.6f64.powi(sweeps.len() as i32), "{error} after {} sweeps", sweeps.len());
    }
}

#[test]
fn bytes_per_sweep_do_not_grow_with_the_features() {
    let per_sweep = |features| {
        let finished = Run { options: fixed(0.2, 0.3, 0.2), ..Run::default() }
            .fit(&Design::pairs(50, features).draw(3))
            .unwrap();
        let bytes: u64 = finished.outcomes.iter().map(|outcome| outcome.traffic.sweep_bytes).sum();
        bytes as f64 / finished.outcomes[0].traffic.sweeps as f64
    };
    // Six messages, each with its headers and at most the overlap's predictors.
    for bytes in [per_sweep(30), per_sweep(300)] {
        assert!((6.0 * 13.0..=6.0 * (13.0 + 8.0 * 50.0)).contains(&bytes), "{bytes}");
    }
}

#[test]
fn indefinite_weights_are_refused_with_ones_that_work() {
    let parties = Design::pairs(40, 60).draw(4);
    let run = |alpha1, alpha2| Run { options: fixed(0.05, alpha1, alpha2), ..Run::default() }.fit(&parties);
    let Err(Error::Indefinite { alpha1, alpha2 }) = run(1.0, 1.0) else { panic!("accepted") };
    assert_optimal(&parties, &run(alpha1, alpha2).unwrap(), 1e-8);
    // The suggestion keeps a margin of 5%, and no more.
    assert!(matches!(run(alpha1 / 0.94, alpha2 / 0.94), Err(Error::Indefinite { .. })));
}

#[test]
fn a_feature_that_two_parties_nearly_share_converges() {
    for (seed, difference) in [1e-2, 1e-3, 1e-4, 1e-5, 1e-6].into_iter().cycle().take(20).enumerate() {
        let mut parties = Design { patterns: vec![(0b11, 500)], features: vec![3, 3], ..Design::pairs(0, 0) }
            .draw(seed as u64);
        parties[1].columns[2] = parties[0].columns[0]
            .iter()
            .zip(&parties[1].columns[2])
            .map(|(a, b)| a + difference * b)
            .collect();
        let finished = Run { options: with(Estimator::MeanFill), ..Run::default() }.fit(&parties).unwrap();
        assert_optimal(&parties, &finished, 1e-5);
        assert!(finished.outcomes[0].traffic.sweeps < 5000, "{:?}", finished.outcomes[0].traffic);
    }
}

#[test]
fn a_fit_that_does_not_converge_is_an_error() {
    let parties = crate::data::powers();
    let options = Options { lambda: Some(0.0), tolerance: 1e-13, ..with(Estimator::MeanFill) };
    assert!(matches!(Run { options, ..Run::default() }.fit(&parties), Err(Error::NotConverged { .. })));
}

#[test]
fn results_do_not_depend_on_limits_teams_or_row_order() {
    let mut parties = Design { unlabelled: 0.2, ..Design::pairs(90, 20).with_complete(40) }.draw(7);
    for (options, noise) in [
        (Options::DEFAULT, 0.0),
        (with(Estimator::Discom), 0.0),
        (Options { exact_within: true, ..Options::DEFAULT }, 0.5),
    ] {
        let run = Run { options, targets: &|_| Targets::All, noise: &|_| noise, ..Run::default() };
        let expected = run.fit(&parties).unwrap();
        for (limits, teams) in [
            (Limits::SMALLEST, 1),
            (Limits { channels: 4, batch: 20 }, 1),
            (Limits { channels: 2, batch: 7 }, 3),
        ] {
            for party in &mut parties {
                party.individuals.rotate_left(11);
                party
                    .columns
                    .iter_mut()
                    .chain([&mut party.response])
                    .for_each(|column| column.rotate_left(11));
            }
            let found = Run { limits, teams, ..run }.fit(&parties).unwrap();
            assert_eq!((&found.features, found.fit()), (&expected.features, expected.fit()));
        }
    }
}

#[test]
fn a_short_workspace_is_refused_with_the_length_needed() {
    let (parties, lent) = (Design::pairs(20, 5).draw(8), Cell::new(0));
    let shorten = |participant: &mut alb_core::Participant| {
        if participant.seat.party == 1 {
            lent.set(participant.workspace.len());
            participant.workspace.split_off_last_mut();
        }
    };
    let error = Run { adjust: &shorten, ..Run::default() }.fit(&parties).unwrap_err();
    assert_eq!(error, Error::Workspace { needed: lent.get(), given: lent.get() - 1 });
}

struct Counting;

thread_local! {
    static CORE_ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CORE_ALLOCATIONS.set(CORE_ALLOCATIONS.get() + usize::from(IN_CORE.get()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_core_allocates_nothing() {
    let parties = Design::pairs(60, 10).with_complete(30).draw(9);
    for estimator in [Estimator::Auto, Estimator::Discom] {
        Run { options: with(estimator), targets: &|_| Targets::All, noise: &|_| 0.3, ..Run::default() }
            .fit(&parties)
            .unwrap();
    }
    assert_eq!(CORE_ALLOCATIONS.get(), 0);
    IN_CORE.set(true);
    std::hint::black_box(Box::new(1));
    assert_eq!(CORE_ALLOCATIONS.get(), 1, "the counter must see an allocation");
}

#[test]
fn all_parties_end_with_the_same_fit() {
    for seed in 0..40 {
        let mut parties = Design { unlabelled: 0.3, ..Design::pairs(30, 8) }.draw(seed);
        // A large mean would hide the last bits of the intercept.
        parties.iter_mut().flat_map(|party| &mut party.response).for_each(|y| *y -= 5.0);
        let found = Run { options: with(Estimator::MeanFill), ..Run::default() }.fit(&parties).unwrap();
        assert!(found.outcomes.iter().all(|outcome| outcome.fit.as_ref() == Some(found.fit())), "{seed}");
    }
}
