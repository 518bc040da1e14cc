//! Messages that are lost, repeated, cut, late or damaged.

use crate::data::{Design, Random};
use crate::network::{Finished, Message, Party, Run};
use crate::with;
use alb_core::{Capability, Endpoint, Error, Estimator, Options, Participant, Targets};
use std::cell::{Cell, RefCell};

/// Small fits that between them send every kind of message, each with the number that it sends.
fn cases() -> Vec<(Vec<Party>, Run<'static>, Finished, usize)> {
    let loose = |estimator| Options { folds: 2, tolerance: 1e-3, ..with(estimator) };
    let runs = [
        Run { options: loose(Estimator::Auto), targets: &|_| Targets::Only(&[0]), ..Run::default() },
        Run {
            options: Options { lambda: Some(0.3), ..loose(Estimator::Discom) },
            teams: 2,
            ..Run::default()
        },
        Run { options: loose(Estimator::MeanFill), noise: &|_| 0.3, teams: 2, ..Run::default() },
    ];
    let case = |run: Run<'static>| {
        let (parties, sent) = (Design::pairs(20, 2).draw(1), Cell::new(0));
        let count = |message: &Message| {
            sent.set(sent.get() + 1);
            (vec![message.bytes.clone()], 0)
        };
        let expected = Run { fault: Some(&count), ..run }.fit(&parties).unwrap();
        (parties, run, expected, sent.get())
    };
    runs.map(case).into()
}

/// Spoils one message in each of many runs, and counts those that end in a result and in an error.
fn spoil(
    runs: usize,
    fault: impl Fn(&mut Random, Vec<u8>) -> (Vec<Vec<u8>>, usize),
    check: impl Fn(&Finished, &Finished),
) -> [usize; 2] {
    let mut ends = [0, 0];
    for (seed, (parties, run, expected, messages)) in (0..runs).zip(cases().iter().cycle()) {
        let random = RefCell::new(Random::new(seed as u64));
        // Half of the faults go to the set-up, which has few messages but most of the parsing.
        let victim = random.borrow_mut().below(if seed % 2 == 0 { *messages } else { 70 });
        let sent = Cell::new(0);
        let fault = |message: &Message| match sent.replace(sent.get() + 1) == victim {
            true => fault(&mut random.borrow_mut(), message.bytes.clone()),
            false => (vec![message.bytes.clone()], 0),
        };
        let result = Run { fault: Some(&fault), ..*run }.fit(parties);
        result.iter().for_each(|found| check(found, expected));
        ends[usize::from(result.is_err())] += 1;
    }
    ends
}

#[test]
fn lost_repeated_cut_and_late_messages_give_the_right_answer_or_an_error() {
    let fault = |random: &mut Random, bytes: Vec<u8>| match random.below(4) {
        0 => (vec![], 0),
        1 => (vec![bytes.clone(), bytes], 0),
        2 => (vec![bytes[..random.below(bytes.len())].to_vec()], 0),
        _ => (vec![bytes], 1 + random.below(200)),
    };
    let [results, errors] = spoil(1200, fault, |found, expected| assert_eq!(found, expected));
    assert!(results > 250 && errors > 800, "{results} results, {errors} errors");
}

#[test]
fn no_damage_makes_a_party_panic_or_hang() {
    let fault = |random: &mut Random, mut bytes: Vec<u8>| {
        let at = random.below(bytes.len());
        match random.below(4) {
            0 => bytes[at] ^= 1 << random.below(8),
            1 => bytes[at..].iter_mut().for_each(|byte| *byte = random.below(256) as u8),
            2 => bytes[3..].fill(0xff),
            _ => bytes.extend(std::iter::repeat_n(0, 1 + random.below(3000))),
        }
        (vec![bytes], 0)
    };
    let finite = |found: &Finished, _: &Finished| {
        assert!(found.all_features().all(|feature| feature.coefficient.is_finite()))
    };
    let [_, errors] = spoil(600, fault, finite);
    assert!(errors > 300, "{errors} errors");
}

#[test]
#[should_panic = "deadlock"]
fn the_network_tells_a_deadlock_from_an_error() {
    // The second party addresses a team that does not exist, so each waits for a greeting that never comes.
    let astray = |participant: &mut Participant| {
        if participant.seat.party == 1 {
            participant.seat = Endpoint { team: 1, teams: 2, ..participant.seat };
        }
    };
    let _ = Run { adjust: &astray, ..Run::default() }.fit(&Design::pairs(20, 2).draw(1));
}

#[test]
fn parties_that_disagree_on_where_a_path_ends_do_not_wait_for_each_other() {
    let (parties, run, ..) = &cases()[0];
    for victim in 0..40 {
        let seen = Cell::new(0);
        // One party alone hears of far too many features, and ends a path that has a channel of its own.
        let fault = |message: &Message| {
            let mut bytes = message.bytes.clone();
            let is_validation = bytes[0] == 3 && bytes.len() == 3 + 2 * 4 * 8;
            if is_validation && message.channel > 0 && seen.replace(seen.get() + 1) == victim {
                bytes[3..].as_chunks_mut().0.fill(1e6f64.to_le_bytes());
            }
            (vec![bytes], 0)
        };
        let result = Run { fault: Some(&fault), ..*run }.fit(parties);
        assert!(seen.get() > victim && matches!(result, Ok(_) | Err(Error::Protocol { .. })), "{result:?}");
    }
}

#[test]
fn huge_responses_from_a_peer_give_an_error_or_finite_results() {
    let parties = Design { unlabelled: 0.05, ..Design::pairs(12, 2).with_complete(20) }.draw(1);
    let options = Options { folds: 2, tolerance: 1e-2, ..Options::DEFAULT };
    // At some of these sizes the validation overflows, while the fits themselves still converge.
    for power in (60..=300).step_by(2) {
        let fault = |message: &Message| {
            let mut bytes = message.bytes.clone();
            // The second message of the kind `Responses` has the responses.
            if bytes.starts_with(&[2, 3, 0]) {
                bytes[3..].as_chunks_mut().0.fill(10f64.powi(power).to_le_bytes());
            }
            (vec![bytes], 0)
        };
        if let Ok(found) = (Run { options, fault: Some(&fault), ..Run::default() }).fit(&parties) {
            let numbers = found.all_features().flat_map(|feature| [feature.coefficient, feature.fallback]);
            assert!(numbers.chain([found.fit().intercept]).all(f64::is_finite), "1e{power}: {found:?}");
        }
    }
}

#[test]
fn a_party_that_lacks_a_capability_is_named_only_if_the_fit_needs_it() {
    // The capabilities are the last byte of a greeting.
    let bare = |message: &Message| {
        let mut bytes = message.bytes.clone();
        if bytes[0] == 0 && message.from == 2 {
            *bytes.last_mut().unwrap() = 0;
        }
        (vec![bytes], 0)
    };
    let fit = |estimator| {
        Run { options: with(estimator), fault: Some(&bare), assesses: &|party| party != 2, ..Run::default() }
            .fit(&Design::pairs(20, 2).draw(1))
    };
    assert_eq!(fit(Estimator::Discom), Err(Error::Unsupported { party: 2, capability: Capability::Discom }));
    assert!(fit(Estimator::MeanFill).is_ok());
}

#[test]
fn another_wire_version_is_named() {
    let newer = |message: &Message| {
        let mut bytes = message.bytes.clone();
        bytes[3] += u8::from(message.from == 2);
        (vec![bytes], 0)
    };
    let error = Run { fault: Some(&newer), ..Run::default() }.fit(&Design::pairs(20, 2).draw(1)).unwrap_err();
    assert_eq!(error, Error::Version { party: 2, version: alb_core::WIRE_VERSION + 1 });
}
