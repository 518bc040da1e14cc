//! What a peer can make of the traffic, on simulated data.

use crate::data::{Design, Pooled, correlation, folds, mean, moment, standardized};
use crate::network::{Finished, Message, Party, Run, id, key};
use crate::wire::unpack;
use crate::{fixed, with};
use alb_core::{
    Estimator, Feature, Limits, NoiseKey, Options, Participant, Perturber, Privacy, Targets, add_to_predictor,
};
use std::cell::RefCell;

const ROWS: usize = 200;

/// A target with an indicator as its last feature, and a peer that holds the same individuals.
fn target_and_peer(rows: usize) -> Vec<Party> {
    let mut parties =
        Design { patterns: vec![(0b11, rows)], features: vec![6, 3], ..Design::pairs(0, 0) }.draw(1);
    parties[0].columns[5] = (0..rows).map(|row| (row % 2) as f64).collect();
    parties[0].response.fill(f64::NAN);
    parties
}

/// A party's standardized columns with their noise.
fn perturbed(party: &Party, features: &[Feature], key: &NoiseKey) -> Vec<Vec<f64>> {
    let ids: Vec<_> = party.individuals.iter().map(|&individual| id(individual)).collect();
    let column = |(feature, column): (&Feature, &Vec<f64>)| {
        let (unit, mut values) =
            (Feature { coefficient: 1.0 / feature.scale, ..*feature }, vec![0.0; ids.len()]);
        add_to_predictor(&unit, Some(key), &ids, column, &vec![true; ids.len()], &mut values).unwrap();
        values
    };
    features.iter().zip(&party.columns).map(column).collect()
}

/// The share of a vector's norm that lies outside the span of some columns, on the rows where it is not NaN.
fn outside(vector: &[f64], columns: &[Vec<f64>]) -> f64 {
    let mut rest: Vec<Vec<f64>> =
        columns.iter().map(|column| column.iter().zip(vector).map(|(x, v)| x + 0.0 * v).collect()).collect();
    rest.push(vector.to_vec());
    for done in 0..columns.len() {
        let basis = rest[done].clone();
        for other in &mut rest[done + 1..] {
            let share = moment(other, &basis) / moment(&basis, &basis);
            other.iter_mut().zip(&basis).for_each(|(other, basis)| *other -= share * basis);
        }
    }
    (moment(&rest[columns.len()], &rest[columns.len()]) / moment(vector, vector).max(1e-300)).sqrt()
}

/// The per-individual numbers that the peer got from the target on all rows, laid out by individual.
#[derive(Default)]
struct Received {
    predictors: Vec<Vec<f64>>,
    influences: Vec<Vec<f64>>,
}

/// Runs a fit with all intervals and one problem in a message, and keeps what the party at `seat` sends.
fn record(parties: &[Party], seat: usize, run: Run) -> (Vec<Vec<u8>>, Vec<Feature>) {
    let messages = RefCell::new(vec![]);
    let record = |message: &Message| {
        messages.borrow_mut().extend((message.from == seat).then(|| message.bytes.clone()));
        (vec![message.bytes.clone()], 0)
    };
    let run = Run {
        limits: Limits::SMALLEST,
        key: &|_| key(0),
        targets: &|_| Targets::All,
        fault: Some(&record),
        ..run
    };
    let features = run.fit(parties).unwrap().features.swap_remove(seat);
    (messages.into_inner(), features)
}

/// The same with the target as party `seat`, and the only one with noise.
fn eavesdrop(mut parties: Vec<Party>, seat: usize, options: Options, noise: f64) -> (Received, Vec<Feature>) {
    parties.swap(0, seat);
    let noise = &|party| if party == seat { noise } else { 0.0 };
    let (messages, features) = record(&parties, seat, Run { options, noise, ..Run::default() });

    let mut order: Vec<_> = (0..ROWS).collect();
    let dealt = folds(options.seed, 0b11, true, &order);
    order.sort_by_key(|&individual| (dealt[individual], id(individual)));
    let lay_out = |numbers: Vec<f64>| {
        let mut vector = vec![0.0; ROWS];
        order.iter().zip(numbers).for_each(|(&individual, number)| vector[individual] = number);
        vector
    };
    let mut received = Received::default();
    for message in messages {
        let (list, start) = match message[0] {
            4 => (&mut received.predictors, 3 + 9 + 8 * usize::from(message[11])),
            5 => (&mut received.predictors, 3 + 5 * 8),
            6 => (&mut received.influences, 3),
            _ => continue,
        };
        list.extend(unpack(&message[start..], ROWS).map(lay_out));
    }
    (received, features)
}

impl Received {
    /// The vector that is most like a column, at unit scale. Choosing it by the truth favours the peer.
    fn best_guess(&self, column: &[f64]) -> Vec<f64> {
        let whole = self.predictors.iter().chain(&self.influences);
        let best = whole
            .max_by(|a, b| correlation(a, column).abs().total_cmp(&correlation(b, column).abs()))
            .unwrap();
        let unit = correlation(best, column).signum() / moment(best, best).sqrt();
        best.iter().map(|value| value * unit).collect()
    }
}

#[test]
fn without_noise_a_peer_recovers_columns() {
    let parties = target_and_peer(ROWS);
    let (received, _) = eavesdrop(parties.clone(), 0, Options::DEFAULT, 0.0);
    // The last ones, for exact precision columns, are not rounded.
    let mut basis = vec![vec![1.0; ROWS]];
    for predictor in received.predictors.iter().rev() {
        if basis.len() <= parties[0].columns.len() && outside(predictor, &basis) > 1e-3 {
            basis.push(predictor.clone());
        }
    }
    assert!(parties[0].columns.iter().all(|column| outside(column, &basis) < 1e-9));
}

#[test]
fn with_noise_reruns_and_chosen_responses_give_no_more_than_the_perturbed_rows() {
    let parties = target_and_peer(ROWS);
    let (exact, mut guesses, mut releases) = (&parties[0].columns, vec![vec![0.0; ROWS]; 6], vec![]);
    for rerun in 0..10 {
        let mut parties = parties.clone();
        if rerun % 3 == 2 {
            parties[1].response = (0..ROWS).map(|row| f64::from(row == rerun)).collect();
        }
        let estimator = [
            Estimator::Auto,
            Estimator::Discom,
            Estimator::MeanFill,
            Estimator::Refined,
            Estimator::CompleteCase,
        ][rerun % 5];
        let (received, features) =
            eavesdrop(parties.clone(), rerun % 2, Options { seed: rerun as u64, ..with(estimator) }, 0.5);
        let release = perturbed(&parties[0], &features, &key(0));
        assert!(received.predictors.len() > 20 && received.influences.len() >= 6);
        for (guess, column) in guesses.iter_mut().zip(exact) {
            guess.iter_mut().zip(received.best_guess(column)).for_each(|(sum, value)| *sum += value);
        }
        releases.push(release);
    }
    assert!(releases.iter().all(|release| *release == releases[0]));
    let mut handed = releases.swap_remove(0);
    handed.push(vec![1.0; ROWS]);
    for (guess, column) in guesses.iter().zip(exact) {
        let centre = mean(column.iter().copied());
        let limit =
            (1.0 - outside(&column.iter().map(|x| x - centre).collect::<Vec<_>>(), &handed).powi(2)).sqrt();
        // Picking by the truth gains a little from rounding errors. Fresh noise in each rerun would give 0.99.
        assert!(correlation(guess, column) <= limit + 0.01 && limit < 0.93, "{limit}");
    }
}

#[test]
fn with_noise_every_message_follows_from_the_perturbed_rows() {
    let parties = target_and_peer(ROWS);
    let ids: Vec<_> = (0..ROWS).map(id).collect();
    for estimator in [Estimator::Auto, Estimator::Discom, Estimator::MeanFill] {
        let noise = &|party| if party == 0 { 0.5 } else { 0.0 };
        let (sent, features) = record(&parties, 0, Run { options: with(estimator), noise, ..Run::default() });

        // A party that never had the exact rows.
        let (mut blind, noise): (_, &[_]) =
            (parties.clone(), features.iter().map(|feature| feature.noise).collect::<Vec<_>>().leak());
        for (column, noise) in blind[0].columns.iter_mut().zip(noise) {
            let perturber = Perturber::new(&key(0), &noise.unwrap());
            column.iter_mut().zip(&ids).for_each(|(cell, &id)| *cell = perturber.perturb(id, *cell));
        }
        let adjust = |participant: &mut Participant| {
            if participant.seat.party == 0 {
                participant.records.privacy = Privacy::Perturbed { level: 0.5, noise, exact: None };
            }
        };
        assert!(
            sent == record(&blind, 0, Run { options: with(estimator), adjust: &adjust, ..Run::default() }).0
        );
    }
}

fn fit_with_noise(parties: &[Party], options: Options, level: f64) -> Finished {
    Run { options, noise: &|party| if party == 0 { level } else { 0.0 }, ..Run::default() }
        .fit(parties)
        .unwrap()
}

#[test]
fn rounding_does_not_undo_the_noise_on_an_indicator() {
    let parties = target_and_peer(5000);
    let finished = fit_with_noise(&parties, fixed(0.5, 0.5, 0.5), 0.5);
    let released = &perturbed(&parties[0], &finished.features[0], &key(0))[5];
    let right = mean(
        released
            .iter()
            .zip(&parties[0].columns[5])
            .map(|(&noisy, &exact)| f64::from(f64::from(noisy > 0.0) == exact)),
    );
    assert!((0.78..0.85).contains(&right), "{right}");
}

#[test]
fn a_changed_level_column_or_key_gets_independent_noise() {
    let noise = |parties: &[Party], level: f64, key: NoiseKey| {
        let run =
            Run { options: fixed(0.5, 0.5, 0.5), noise: &|_| level, key: &|_| key.clone(), ..Run::default() };
        let released = perturbed(&parties[0], &run.fit(parties).unwrap().features[0], &key).swap_remove(0);
        released
            .iter()
            .zip(&Pooled::new(parties).columns[0])
            .map(|(noisy, exact)| noisy - exact)
            .collect::<Vec<_>>()
    };
    let mut parties = target_and_peer(2000);
    let first = noise(&parties, 0.5, key(0));
    assert!((moment(&first, &first).sqrt() - 0.5).abs() < 0.03);
    let others = [noise(&parties, 0.51, key(0)), noise(&parties, 0.5, key(1))];
    parties[0].columns[0][0] += 1e-6;
    assert!(
        others
            .iter()
            .chain([&noise(&parties, 0.5, key(0))])
            .all(|other| correlation(other, &first).abs() < 0.08)
    );
}

#[test]
fn means_and_scales_follow_from_the_perturbed_values() {
    let parties = target_and_peer(ROWS);
    let features = &fit_with_noise(&parties, fixed(0.5, 0.5, 0.5), 0.5).features[0];
    for (feature, column) in features.iter().zip(perturbed(&parties[0], features, &key(0))) {
        let noise = (feature.noise.unwrap().std_dev() / feature.scale).powi(2);
        assert!(mean(column.iter().copied()).abs() < 1e-12);
        assert!((moment(&column, &column) - noise - 1.0).abs() < 1e-12);
    }
}

#[test]
fn the_size_of_the_noise_does_not_give_a_lone_value_away() {
    let mut column = [0.0; 400];
    column[7] = 5.0;
    let guess = |byte| NoiseKey([byte; 32]).first_release(1.0, 5.0, &column).unwrap().std_dev() / 1.1;
    let guesses: Vec<_> = (0..200).map(guess).collect();
    assert!(guesses.iter().all(|&guess| guess > 4.999));
    assert!(guesses.iter().filter(|&&guess| guess > 1.25 * 5.0).count() > 140);
}

#[test]
fn each_variant_solves_its_own_moments() {
    let parties = target_and_peer(ROWS);
    for exact_within in [false, true] {
        let finished = fit_with_noise(&parties, Options { exact_within, ..fixed(0.0, 0.6, 0.6) }, 0.5);
        let (x, mut exact) = (standardized(finished.all_features()), Pooled::new(&parties));
        // The units are those that the perturbed values give.
        for (j, feature) in finished.features[0].iter().enumerate() {
            exact.columns[j] =
                parties[0].columns[j].iter().map(|x| (x - feature.mean) / feature.scale).collect();
        }
        let released =
            [perturbed(&parties[0], &finished.features[0], &key(0)), exact.columns[6..].to_vec()].concat();
        let within = if exact_within { &exact.columns } else { &released };
        for (j, feature) in finished.all_features().enumerate() {
            let columns = |l: usize| if exact.owners[l] == exact.owners[j] { within } else { &released };
            let noise = feature
                .noise
                .filter(|_| !exact_within)
                .map_or(0.0, |noise| (noise.std_dev() / feature.scale).powi(2));
            let product =
                (0..9).map(|l| moment(&columns(l)[j], &columns(l)[l]) * x[l]).sum::<f64>() - noise * x[j];
            assert!((0.6 * product + 0.4 * x[j] - moment(&within[j], &exact.response)).abs() < 1e-8);
        }
    }
}

/// Biased moments would leave an error that does not fall: at this level, a fifth of each coefficient.
#[test]
fn with_noise_the_error_falls_at_the_same_rate() {
    for (level, exact_within) in [(0.0, false), (0.5, false), (0.5, true)] {
        let error = |rows: usize| {
            let squares = (0..90).map(|seed| {
                let run = Run {
                    options: Options { exact_within, ..fixed(0.0, 1.0, 1.0) },
                    noise: &|_| level,
                    ..Run::default()
                };
                let finished = run.fit(&Design::pairs(rows, 2).draw(seed)).unwrap();
                finished
                    .all_features()
                    .zip([1.0, 0.0].iter().cycle())
                    .map(|(feature, truth)| (feature.coefficient - truth).powi(2))
                    .sum()
            });
            mean(squares).sqrt()
        };
        let ratio = error(150) / error(2400);
        assert!((3.0..5.3).contains(&ratio), "{ratio} at level {level}");
    }
}
