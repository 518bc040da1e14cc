use super::design::Design;
use super::error::SimulateError;
use super::files::write;
use super::knobs::{Family, Knobs, Pattern};
use super::population::Population;
use super::preset::{Hard, Preset};
use super::random::{normal, stream};
use super::selection::Rule;
use std::fs;

fn population(preset: Preset, knobs: Knobs) -> Population {
    Population::new(Design::new(preset, &knobs).unwrap())
}

fn small() -> Knobs {
    Knobs { rows: Some(30), features: Some(12), ..Knobs::default() }
}

#[test]
fn named_designs_have_their_sizes() {
    let rows = |preset| {
        let blocks = population(preset, Knobs { features: Some(3), ..Knobs::default() }).draw(1);
        blocks.iter().map(|block| block.ids.len()).collect::<Vec<_>>()
    };
    assert_eq!(rows(Preset::Factor), [360; 3]);
    assert_eq!(rows(Preset::Large), [1600; 3]);
    assert_eq!(rows(Preset::Uneven), [840, 430, 150]);
}

#[test]
fn the_chain_crosses_parties_unless_the_design_is_within() {
    let within = population(Preset::Within, Knobs::default());
    assert_eq!((within.covariance(0, 1), within.covariance(299, 300)), (0.6, 0.6));
    let pairs = population(Preset::Pairs, Knobs::default());
    assert_eq!((pairs.covariance(0, 300), pairs.covariance(600, 1)), (0.6, 0.6));
    let [active, near, far] = pairs.probes();
    assert_eq!(active, [0, 2, 10, 300, 303, 313, 600, 604, 616]);
    assert!(near.len() == 9 && near.iter().all(|&j| active.iter().any(|&a| pairs.covariance(j, a) == 0.6)));
    assert!(far.len() == 9 && far.iter().all(|&j| active.iter().all(|&a| pairs.covariance(j, a) < 1e-9)));
}

#[test]
fn draws_have_the_stated_covariance() {
    let rows = 40_000;
    let plain = Knobs { rows: Some(rows), features: Some(6), ..Knobs::default() };
    let correlated = Knobs { correlation: Some(0.8), ..plain.clone() };
    for (preset, knobs) in [
        (Preset::Factor, correlated.clone()),
        (Preset::Factor, Knobs { binary: Some(0.5), tails: Some(6.0), ..correlated }),
        (Preset::Hard(Hard::Change), plain.clone()),
        (Preset::Hard(Hard::Totals), plain.clone()),
        (Preset::Hard(Hard::Spectra), Knobs { parties: Some(2), ..plain }),
    ] {
        let population = population(preset, knobs).without_missing_blocks();
        let blocks = population.draw(1);
        let columns: Vec<&[f64]> = blocks.iter().flat_map(|block| block.values.chunks(rows)).collect();
        let agrees = |a: &[f64], b: &[f64], expected: f64| {
            let mean = |values: &[f64]| values.iter().sum::<f64>() / rows as f64;
            let (mean_a, mean_b) = (mean(a), mean(b));
            let products: Vec<f64> = a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).collect();
            let found = mean(&products);
            let error =
                products.iter().map(|product| (product - found).powi(2)).sum::<f64>().sqrt() / rows as f64;
            assert!((found - expected).abs() < 4.0 * error + 1e-4, "{found} is not {expected}");
        };
        for (a, b) in (0..6).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            agrees(columns[a], columns[b], population.covariance(a, b));
        }
        agrees(&blocks[0].response, &blocks[0].response, population.response_variance());
    }
}

#[test]
fn excess_risk_is_the_quadratic_form() {
    for preset in [Preset::Within, Preset::Pairs, Preset::Dense] {
        let knobs = Knobs { widths: vec![11, 2, 7], binary: Some(0.4), tails: Some(4.0), ..Knobs::default() };
        let population = population(preset, knobs);
        let guess: Vec<f64> = (0..20).map(|j| f64::from(j % 3) - 1.0).collect();
        let error = |j: usize| guess[j] - population.coefficients()[j];
        let pairs = (0..20).flat_map(|a| (0..20).map(move |b| (a, b)));
        let expected: f64 = pairs.map(|(a, b)| error(a) * error(b) * population.covariance(a, b)).sum();
        assert!((population.excess_risk(&guess) - expected).abs() < 1e-10);
    }
}

#[test]
fn files_hold_the_draw_to_nine_digits() {
    let knobs = Knobs { empty_cells: Some(0.1), response_scale: Some(1e-9), ..small() };
    let (population, folder) = (population(Preset::Unlabelled, knobs), tempfile::tempdir().unwrap());
    for (path, block) in write(&population, 5, folder.path()).unwrap().iter().zip(population.draw(5)) {
        let records: Vec<_> = csv::Reader::from_path(path).unwrap().records().map(Result::unwrap).collect();
        assert_eq!(records.len(), block.ids.len());
        for record in records {
            let row = block.ids.iter().position(|id| id == &record[0]).unwrap();
            let values = block.values[row..].iter().step_by(block.ids.len());
            assert_eq!(record.len(), 6);
            for (cell, &value) in record.iter().skip(1).zip([block.response[row]].iter().chain(values)) {
                assert_eq!(cell.is_empty(), value.is_nan());
                assert!(cell.is_empty() || (cell.parse::<f64>().unwrap() / value - 1.0).abs() < 1e-8);
            }
        }
    }
}

#[test]
fn only_an_earlier_simulation_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let with = |parties| write(&population(Preset::Pairs, Knobs { parties, ..small() }), 1, folder.path());
    with(Some(4)).unwrap();
    with(Some(3)).unwrap();
    let fourth = folder.path().join("party4.csv");
    assert!(!fourth.exists());
    fs::write(&fourth, "mine").unwrap();
    assert!(matches!(with(Some(4)), Err(SimulateError::Occupied(path)) if path == fourth));
    assert_eq!(fs::read_to_string(fourth).unwrap(), "mine");

    let (responses, two_phase) =
        (folder.path().join("response.csv"), population(Preset::Selected(Rule::TwoPhase), small()));
    assert_eq!(write(&two_phase, 1, folder.path()).unwrap().last(), Some(&responses));
    assert_eq!(fs::read_to_string(&responses).unwrap().lines().count(), 31);
    with(Some(3)).unwrap();
    assert!(!responses.exists());
}

#[test]
fn impossible_settings_are_refused_with_the_cause() {
    let patterns = |list: &str| list.split(',').map(|pattern| pattern.parse().unwrap()).collect();
    for (knobs, cause) in [
        (Knobs { patterns: patterns("11=5,101=5"), ..small() }, "number of parties"),
        (Knobs { patterns: patterns("10=5"), ..small() }, "party 2 holds nobody"),
        (Knobs { patterns: patterns("11=0"), ..small() }, "no individuals"),
        (Knobs { parties: Some(13), ..small() }, "at least one feature"),
        (Knobs { rows: Some(usize::MAX), ..small() }, "individuals"),
        (Knobs { features: Some(usize::MAX), ..small() }, "at most"),
        (Knobs { tails: Some(2.0), ..small() }, "`tails`"),
        (Knobs { correlation: Some(f64::NAN), ..small() }, "`correlation`"),
        (Knobs { event_rate: Some(0.1), ..small() }, "has no events"),
        (Knobs { family: Some(Family::Cox), odds_ratio: Some(5.0), ..small() }, "no feature is `binary`"),
    ] {
        let message = Design::new(Preset::Pairs, &knobs).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    for (preset, knobs, cause) in [
        (Preset::Selected(Rule::Referral), Knobs { parties: Some(1), ..small() }, "2 to 64 parties"),
        (Preset::Hard(Hard::Totals), Knobs { features: Some(4), ..small() }, "six features"),
        (Preset::Hard(Hard::Change), Knobs { binary: Some(0.5), ..small() }, "`binary` does not apply"),
    ] {
        let message = Design::new(preset, &knobs).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(["12=5", "00=5", "11", "11=-1"].iter().all(|text| text.parse::<Pattern>().is_err()));
}

#[test]
fn rules_read_only_what_is_held_and_leave_no_party_thin() {
    use Rule::*;
    let rules = [
        Random,
        ByFeature,
        ByResponse,
        Extremes,
        InStages,
        RandomPairs,
        PairsByResponse,
        Threshold,
        Referral,
        Interaction,
        TwoPhase,
    ];
    for (rule, parties) in rules.into_iter().flat_map(|rule| [2, 5, 12].map(|parties| (rule, parties))) {
        let (rng, mut held) = (&mut stream(1, 0), vec![0; parties]);
        for _ in 0..1000 {
            let (values, read) = ([(); 32].map(|()| normal(rng)), std::cell::Cell::new(0));
            let feature = |party: usize, index: usize| {
                read.set(read.get() | 1_u64 << party);
                values[party + index]
            };
            let holders = rule.holders(parties, values[31], feature, rng);
            assert_eq!(read.get() & !holders, 0, "{rule:?} reads an absent block");
            held.iter_mut().enumerate().for_each(|(party, count)| *count += holders >> party & 1);
        }
        assert!(held.iter().all(|&count| count > 250) && held[parties - 1] < 950, "{rule:?}: {held:?}");
    }
}

#[test]
fn holders_differ_in_the_response_as_their_rule_says() {
    let moments = |preset, party: usize| {
        let population =
            population(preset, Knobs { rows: Some(4000), features: Some(60), ..Knobs::default() });
        let (response, spread) = (&population.draw(1)[party].response, population.response_variance().sqrt());
        [1, 2].map(|power| {
            response.iter().map(|y| (y / spread).powi(power)).sum::<f64>() / response.len() as f64
        })
    };
    assert!(
        moments(Preset::Selected(Rule::Random), 1)[0].abs() < 0.08
            && moments(Preset::Selected(Rule::RandomPairs), 0)[0].abs() < 0.08
    );
    assert!(moments(Preset::Selected(Rule::ByResponse), 1)[0] > 0.45);
    assert!(
        moments(Preset::Selected(Rule::PairsByResponse), 0)[0] > 0.25
            && moments(Preset::Selected(Rule::PairsByResponse), 2)[0] < -0.25
    );
    let [mean, square] = moments(Preset::Selected(Rule::Extremes), 1);
    assert!(mean.abs() < 0.1 && square > 1.5, "{mean}, {square}");
}

#[test]
fn spectra_are_calibrated_on_the_first_substance() {
    let design = Design::new(Preset::Hard(Hard::Spectra), &Knobs::default()).unwrap();
    let [first, second] = [1, 2].map(|seed| Population::for_draw(design.clone(), seed));
    assert_ne!(first.coefficients(), second.coefficients());
    for population in [first, second] {
        assert!((population.response_variance() - (1.0 + 0.05 * 0.05)).abs() < 1e-4);
    }
}

/// With one binary feature, the odds ratio and the hazard ratio can be read off the two groups.
#[test]
fn events_have_the_stated_rate_and_ratio() {
    for (family, rate) in [(Family::Binomial, 0.05), (Family::Cox, 0.3)] {
        let knobs = Knobs {
            rows: Some(100_000),
            widths: vec![1],
            missing_blocks: Some(0.0),
            binary: Some(1.0),
            family: Some(family),
            event_rate: Some(rate),
            odds_ratio: Some(5.0),
            ..Knobs::default()
        };
        let draw = population(Preset::Pairs, knobs).draw(1).remove(0);
        let events = draw.events.as_ref().unwrap_or(&draw.response);
        let exposure = |row: usize| match family {
            Family::Cox => draw.response[row].powf(1.0 / 0.7),
            _ => 1.0 - events[row],
        };
        let [without, with] = [0.0, 1.0].map(|level| {
            let rows = (0..events.len()).filter(|&row| draw.values[row] == level);
            rows.clone().map(|row| events[row]).sum::<f64>() / rows.map(exposure).sum::<f64>()
        });
        let found = events.iter().sum::<f64>() / events.len() as f64;
        assert!((found / rate - 1.0).abs() < 0.08, "{family:?}: the rate is {found}");
        assert!((with / without / 5.0 - 1.0).abs() < 0.1, "{family:?}: the ratio is {}", with / without);
    }
}

#[test]
fn files_of_times_have_their_events() {
    let knobs = Knobs { family: Some(Family::Cox), ..small() };
    let (population, folder) =
        (population(Preset::Selected(Rule::ByResponse), knobs), tempfile::tempdir().unwrap());
    let text = fs::read_to_string(&write(&population, 3, folder.path()).unwrap()[1]).unwrap();
    assert!(text.starts_with("id,time,event,x5,x6,x7,x8\n"), "{text}");
    let draw = population.draw(3).remove(1);
    assert_eq!(text.lines().count(), draw.ids.len() + 1);
    for cells in text.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
        let row = draw.ids.iter().position(|id| id == cells[0]).unwrap();
        assert!((cells[1].parse::<f64>().unwrap() / draw.response[row] - 1.0).abs() < 1e-8);
        assert_eq!(cells[2].parse(), Ok(draw.events.as_ref().unwrap()[row]));
    }
}
