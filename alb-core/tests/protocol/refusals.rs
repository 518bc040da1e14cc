//! Studies that cannot be fitted, and parties that are left out.

use crate::data::Design;
use crate::network::{Party, Run};
use crate::with;
use alb_core::{Error, Estimator, NoInterval, Options, Participant, Targets};

fn error(run: Run, change: impl FnOnce(&mut Vec<Party>)) -> Error {
    let mut parties = Design::pairs(40, 3).draw(1);
    change(&mut parties);
    run.fit(&parties).unwrap_err()
}

#[test]
fn bad_records_are_refused() {
    let refused = |change: fn(&mut Vec<Party>)| error(Run::default(), change);
    assert_eq!(refused(|parties| parties[1].individuals[5] = parties[1].individuals[6]), Error::RepeatedId);
    assert_eq!(refused(|parties| parties[1].columns[2][0] = f64::NAN), Error::NotFinite { feature: Some(2) });
    assert_eq!(refused(|parties| parties[0].response[0] = f64::INFINITY), Error::NotFinite { feature: None });
    assert_eq!(refused(|parties| parties[0].response[0] += 1e-6), Error::ResponsesDiffer { parties: [0, 1] });
    assert_eq!(
        refused(|parties| parties[2].individuals.iter_mut().for_each(|id| *id += 1000)),
        Error::Isolated { party: 2 }
    );
    assert_eq!(
        refused(|parties| parties.iter_mut().for_each(|party| party.response.fill(0.1))),
        Error::ConstantResponse
    );
    assert_eq!(
        refused(|parties| parties.iter_mut().for_each(|party| party.response.fill(f64::NAN))),
        Error::NothingToFit
    );
}

#[test]
fn responses_are_compared_with_a_tolerance_unless_a_party_declines() {
    let fit = |error: f64, compare: bool| {
        let mut parties = Design::pairs(2000, 2).draw(1);
        parties[1].response.iter_mut().for_each(|response| *response *= 1.0 + error);
        let decline = |one: &mut Participant| one.records.compare_responses = compare || one.seat.party != 0;
        Run { options: crate::fixed(0.1, 0.5, 0.25), adjust: &decline, ..Run::default() }
            .fit(&parties)
            .map(drop)
    };
    assert_eq!(fit(5e-10, true), Ok(()));
    assert!(matches!(fit(2e-9, true), Err(Error::ResponsesDiffer { .. })));
    assert_eq!(fit(1.0, false), Ok(()));
}

#[test]
fn options_must_agree_and_suit_the_study() {
    let reseed =
        |participant: &mut Participant| participant.options.seed += u64::from(participant.seat.party == 0);
    let differing = error(Run { adjust: &reseed, ..Run::default() }, |_| ());
    assert!(matches!(differing, Error::Disagreement { option: "`seed`", .. }));
    let complete = error(Run { options: with(Estimator::CompleteCase), ..Run::default() }, |_| ());
    assert_eq!(complete, Error::TooFewRows { found: 0, needed: 10, complete: true });
    let exposed = error(
        Run {
            options: Options { exact_within: true, ..Options::DEFAULT },
            noise: &|_| 0.5,
            ..Run::default()
        },
        |_| (),
    );
    assert_eq!(exposed, Error::ExposedRows { party: 0, found: 16, needed: 20 });
}

#[test]
fn where_the_response_is_kept_makes_no_difference() {
    let mut parties = Design::pairs(40, 3).draw(2);
    let expected = Run::default().fit(&parties).unwrap();
    let mut registry = Party::default();
    for party in &mut parties {
        for (&individual, y) in party.individuals.iter().zip(&mut party.response) {
            let y = std::mem::replace(y, f64::NAN);
            if !registry.individuals.contains(&individual) {
                registry.individuals.push(individual);
                registry.response.push(y);
            }
        }
    }
    parties.push(registry);
    let found = Run::default().fit(&parties).unwrap();
    assert_eq!((&found.features[..3], found.fit()), (&expected.features[..], expected.fit()));
}

#[test]
fn a_party_without_labelled_rows_is_left_out() {
    let patterns = vec![(0b011, 60), (0b101, 20)];
    let mut parties = Design { patterns, ..Design::pairs(0, 3) }.draw(3);
    parties[0].response[60..].fill(f64::NAN);
    parties[2].response.fill(f64::NAN);
    let finished = Run { targets: &|_| Targets::All, ..Run::default() }.fit(&parties).unwrap();
    assert_eq!((finished.outcomes[0].counts.fitting, finished.outcomes[0].counts.complete), (0b011, 60));
    assert!(
        finished.features[2]
            .iter()
            .all(|feature| feature.coefficient == 0.0 && feature.inference == Some(Err(NoInterval::LeftOut)))
    );
}

#[test]
fn thin_studies_get_no_intervals() {
    let refused = |patterns| {
        let parties = Design { patterns, ..Design::pairs(0, 3) }.draw(4);
        Run { targets: &|party| if party == 0 { Targets::All } else { Targets::Only(&[]) }, ..Run::default() }
            .fit(&parties)
            .unwrap_err()
    };
    assert!(matches!(
        refused(vec![(0b011, 90), (0b101, 70), (0b110, 4)]),
        Error::ThinOverlap { parties: [1, 2], found: 4, .. }
    ));
    assert!(matches!(
        refused(vec![(0b011, 90), (0b111, 12)]),
        Error::ThinLabels { party: 2, found: 12, needed: 30, asked: false }
    ));
    let beside_many = refused(vec![(0b011, 2460), (0b111, 40)]);
    assert_eq!(beside_many, Error::ThinLabels { party: 2, found: 40, needed: 73, asked: false });
}

#[test]
fn features_that_say_too_little_get_a_reason() {
    let mut parties = Design { patterns: vec![(0b111, 150)], ..Design::pairs(0, 6) }.draw(5);
    parties[0].columns[1].fill(7.0);
    parties[0].columns[2] = (0..150).map(|row| f64::from(row < 4)).collect();
    parties[0].columns[3] = (0..150).map(|row| f64::from(row % 3 == 0)).collect();
    parties[1].columns[2] = parties[1].columns[1].iter().map(|x| 3.0 - 2.0 * x).collect();
    parties[2].columns[0] = parties[1].columns[4].iter().map(|x| x * 1e3).collect();
    let finished = Run { targets: &|_| Targets::All, ..Run::default() }.fit(&parties).unwrap();
    let reasons = finished
        .all_features()
        .enumerate()
        .filter_map(|(index, feature)| Some((index, feature.inference.unwrap().err()?)));
    use NoInterval::{Constant, Dependent, FewCases};
    let of = |party, feature| Dependent(alb_core::Involved::new([(party, feature)].into_iter()));
    assert_eq!(
        reasons.collect::<Vec<_>>(),
        [(1, Constant), (2, FewCases), (7, of(1, 2)), (8, of(1, 1)), (10, of(2, 0)), (12, of(1, 4))]
    );
}
