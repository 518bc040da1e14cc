//! A device changes no bit of a fit.

use crate::support::{Board, TIMEOUT, failed, findings, quick, settings, study, table};
use alb::{Fitted, Settings, device, simulate::PartyDraw};
use std::time::Duration;

/// Fits with the parties `remote` on devices, and checks that against the same fit on threads.
#[track_caller]
fn same_as_on_threads(
    blocks: &[PartyDraw],
    remote: &[usize],
    noise: f64,
    adjust: impl Fn(&mut Settings),
) -> Fitted {
    let mut all = settings(blocks, noise);
    adjust(&mut all);
    let expected = alb::fit(blocks.iter().map(table).collect(), &all).unwrap();

    let own: Vec<_> =
        (0..blocks.len()).filter(|party| !remote.contains(party)).map(|party| &blocks[party]).collect();
    let mut chosen = settings(own.clone(), noise);
    adjust(&mut chosen);
    let call =
        |&party: &usize| Board { noise: Some(noise), ..Board::new(&blocks[party]) }.call(TIMEOUT).unwrap();
    let devices: Vec<_> = remote.iter().map(call).collect();
    let fitted = device::fit(own.into_iter().map(table).collect(), &devices, &chosen).unwrap();
    assert_eq!(findings(&fitted), findings(&expected));
    // The board does not offer to assess the fit.
    assert!(fitted.results.fit.active > 0 && fitted.results.assessment.is_none());
    fitted
}

#[test]
fn the_default_fit_has_the_same_bits_in_any_seat_and_under_noise() {
    let blocks = study([6, 6, 6]);
    for (party, noise) in [(0, 0.0), (1, 0.25), (2, 0.0)] {
        let fitted = same_as_on_threads(&blocks, &[party], noise, |_| ());
        assert!(fitted.results.parties[party].features.iter().all(|feature| feature.interval().is_some()));
    }
}

#[test]
fn two_devices_can_share_one_thread_with_a_table() {
    same_as_on_threads(&study([6, 6, 6]), &[0, 1], 0.0, |settings| {
        quick(settings);
        settings.threads = Some(1);
    });
}

#[test]
fn its_memory_does_not_depend_on_the_other_parties_features() {
    // A board's buffers are exactly as long as its own shape asks for.
    same_as_on_threads(&study([300, 6, 200]), &[1], 0.0, quick);
}

#[test]
fn a_device_may_lack_the_response_or_hold_nothing_else() {
    let mut blocks = study([6, 6, 6]);
    blocks[1].response.fill(f64::NAN);
    (blocks[2].features, blocks[2].values) = (Vec::new(), Vec::new());
    same_as_on_threads(&blocks, &[1, 2], 0.0, quick);
}

#[test]
fn its_features_may_come_in_any_order() {
    let mut blocks = study([6, 6, 6]);
    blocks[1].features.rotate_left(2);
    let mut all = settings(&blocks, 0.0);
    quick(&mut all);
    let expected = alb::fit(blocks.iter().map(table).collect(), &all).unwrap();
    let fitted = Board::new(&blocks[1]).fit(&blocks, TIMEOUT, |_| ()).unwrap();
    for ((_, ours), (_, theirs)) in fitted.results.coefficients().zip(expected.results.coefficients()) {
        assert_eq!(
            (&ours.feature, ours.interval().is_some()),
            (&theirs.feature, theirs.interval().is_some())
        );
        assert!((ours.value - theirs.value).abs() < 1e-4, "{ours:?} against {theirs:?}");
    }
}

#[test]
fn the_device_keeps_its_part_of_the_model() {
    let blocks = study([6, 6, 6]);
    let (line, board) = Board::new(&blocks[1]).power_on();
    let devices = [device::Device::over("party2", line, Duration::ZERO, TIMEOUT).unwrap()];
    let mut settings = settings([&blocks[0], &blocks[2]], 0.0);
    quick(&mut settings);
    let fit = || device::fit(vec![table(&blocks[0]), table(&blocks[2])], &devices, &settings);
    let results = fit().unwrap().results;

    let (outcome, features) = board.join().unwrap().remove(0).unwrap();
    assert_eq!(outcome.fit, Some(results.fit.clone()));
    let shown = results.parties[1].features.iter().map(|feature| feature.value);
    assert!(features.iter().map(|feature| feature.coefficient).eq(shown));
    assert!(features.iter().all(|feature| feature.mean != 0.0));
    assert!(devices[0].line_use().received > outcome.traffic.bytes);
    failed(fit(), 2, &["party2", "opened anew"]);
}
