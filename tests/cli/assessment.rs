//! Held-out performance, prediction with blocks absent, and prediction intervals.

use crate::support::*;

const FAMILIES: [(&str, &str); 3] =
    [("gaussian", "--response y"), ("binomial", "--response y"), ("cox", "--response time --event event")];

/// The three files of a simulated study in a folder.
fn files(folder: &str) -> String {
    format!("{folder}/party1.csv {folder}/party2.csv {folder}/party3.csv")
}

/// A fit in `out` to the files in `old`, and a larger draw in `new`.
fn fitted(design: &str, (family, response): (&str, &str)) -> (Folder, Ran) {
    let folder = Folder::example();
    for (name, rows, seed) in [("old", 1000, 1), ("new", 4000, 2)] {
        let line = format!(
            "simulate {design} --features 30 --family {family} --rows {rows} --seed {seed} --out {name}"
        );
        folder.alb(&line).done();
    }
    let ran = folder.alb(&format!("fit {} {response} --out out", files("old"))).done();
    (folder, ran)
}

/// The number after some words.
fn after(text: &str, words: &str) -> f64 {
    let rest = text.split_once(words).unwrap_or_else(|| panic!("no '{words}' in {text}")).1;
    number(rest.split([' ', '%']).next().unwrap())
}

#[test]
fn the_reported_performance_is_that_on_new_individuals() {
    for (family, name) in FAMILIES.into_iter().zip(["R² ", "AUC ", "concordance "]) {
        let (folder, ran) = fitted("random", family);
        let performance = &folder.json("out/summary.json")["performance"];
        let [value, std_error, apparent] =
            ["value", "std_error", "apparent"].map(|field| performance[field].as_f64().unwrap());
        assert!(
            (after(&ran.out, name) - value).abs() < 6e-4 && value < apparent && std_error < 0.03,
            "{performance}"
        );
        let fresh = after(&folder.alb(&format!("predict out {} --out p.csv", files("new"))).done().out, name);
        assert!((fresh - value).abs() < 3.0 * std_error, "{fresh} against {performance}");

        let groups = performance["calibration"].as_array().unwrap();
        assert_eq!(
            (groups.len(), groups.iter().map(|group| group["individuals"].as_u64().unwrap()).sum()),
            (10, 1000)
        );
        for group in groups {
            let [predicted, observed, std_error] =
                ["predicted", "observed", "std_error"].map(|field| group[field].as_f64().unwrap());
            assert!((predicted - observed).abs() < 4.0 * std_error + 0.02, "{group}");
        }
        assert!(
            performance["blocks"].as_array().unwrap().iter().all(|block| block["adds"].as_f64() > Some(0.0))
        );
        has(
            &folder.text("out/report.html"),
            &["How well it predicts", "Calibration", "What each block adds"],
        );
    }
}

#[test]
fn intervals_cover_in_each_pattern_and_widen_without_a_block() {
    let (folder, _) = fitted("random --tails 5", FAMILIES[0]);
    let ran = folder.alb(&format!("predict out {} --interval --out p.csv", files("new"))).done();
    let (predictions, responses) = (folder.rows("p.csv"), folder.rows("new/party1.csv"));
    assert_eq!(predictions[0], ["id", "prediction", "blocks", "low", "high"]);
    let (mut widths, mut covered) = (vec![], 0);
    for blocks in ["party1+party2+party3", "party1+party2", "party1"] {
        let rows: Vec<_> = predictions[1..].iter().filter(|row| row[2] == blocks).collect();
        let response = |id: &str| number(&responses.iter().find(|row| row[0] == id).unwrap()[1]);
        let inside = rows
            .iter()
            .filter(|row| (number(&row[3])..=number(&row[4])).contains(&response(&row[0])))
            .count();
        assert!(
            (0.92..0.98).contains(&(inside as f64 / rows.len() as f64)),
            "{blocks}: {inside} of {}",
            rows.len()
        );
        widths.push(number(&rows[0][4]) - number(&rows[0][3]));
        covered += inside;
    }
    assert!(widths.is_sorted() && covered > 2500, "{widths:?}");
    assert!((after(&ran.out, "intervals cover ") - 95.0).abs() < 2.0, "{}", ran.out);
}

#[test]
fn an_event_s_interval_holds_its_prediction_and_widens_without_a_block() {
    for family in &FAMILIES[1..] {
        let (folder, _) = fitted("random", *family);
        let mean_width = |files: &str| {
            folder.alb(&format!("predict out {files} --interval --out p.csv")).done();
            let rows = folder.rows("p.csv").split_off(1);
            assert!(
                rows.iter().all(|row| number(&row[3]) < number(&row[1]) && number(&row[1]) < number(&row[4]))
            );
            rows.iter().map(|row| number(&row[4]) - number(&row[3])).sum::<f64>() / rows.len() as f64
        };
        assert!(mean_width(&files("old")) < 0.9 * mean_width("old/party1.csv"));
    }
}

#[test]
fn other_blocks_stand_in_for_an_absent_one_as_a_refit_would() {
    // Only the last party's features have no effect, so the fit on all blocks has no use for them.
    let (folder, _) = fitted(
        "random-pairs --missing-blocks 0 --correlation 0.9 --structure across --signal partial",
        FAMILIES[0],
    );
    folder.alb("fit old/party3.csv --response y --out refit").done();
    let error = |model: &str| {
        after(&folder.alb(&format!("predict {model} new/party3.csv --out p.csv")).done().out, "RMSE ").powi(2)
    };
    folder.alb(&format!("fit {} --response y --estimator mean-fill --out plain", files("old"))).done();
    assert!(error("out") < 1.03 * error("refit") && error("plain") > 1.3 * error("refit"));
}

#[test]
fn a_fit_without_held_out_errors_has_no_intervals() {
    let folder = Folder::example();
    assert!(!folder.quick_fit("").done().out.contains("Held out"));
    assert!(folder.json("out/summary.json")["performance"].is_null());
    folder.alb("predict out mri.csv --interval --out p.csv").refused(&["--interval", "--lambda"]);
    has(&folder.alb("predict out mri.csv --out p.csv").done().out, &["400 true responses"]);
}

#[test]
fn a_fit_with_noise_says_that_its_error_includes_it() {
    let folder = Folder::example();
    let ran = folder
        .alb(&format!("fit {FILES} --response cognition --noise 0.5 --noise-keys keys --out out"))
        .done();
    let predicted =
        folder.alb(&format!("predict out {FILES} --interval --noise-keys keys --out p.csv")).done();
    has(&ran.out, &["Held out, with the noise"]);
    assert!(
        after(&predicted.out, "RMSE ") < after(&ran.out, "RMSE ") && after(&predicted.out, "cover ") > 95.0
    );
}

#[test]
fn true_responses_may_be_spelt_otherwise_and_bad_ones_stop_no_prediction() {
    let folder = Folder::with_outcomes();
    folder.alb("fit pet.csv diagnosis.csv --response dementia --exclude cognition --out out").done();
    let predict = || folder.alb("predict out pet.csv diagnosis.csv --out p.csv").done();
    let (expected, predictions) = (after(&predict().out, "AUC "), folder.text("p.csv"));
    let recode = |code: &dyn Fn(usize, &str) -> &'static str| {
        folder.edit("diagnosis.csv", |rows| {
            rows.iter_mut().enumerate().skip(1).for_each(|(line, row)| row[1] = code(line, &row[1]).into())
        });
        predict()
    };
    assert_eq!(after(&recode(&|_, value| if value == "yes" { "1" } else { "0" }).out, "AUC "), expected);
    for values in [["0", "1", "2"], ["a", "b", "b"], ["a", "b", "c"], ["0", "1", "1e999"]] {
        let ran = recode(&|line, _| values[line % 3]);
        has(&ran.err, &["party 'diagnosis'", "cannot be compared"]);
        assert!(!ran.out.contains("AUC") && folder.text("p.csv") == predictions);
    }
}
