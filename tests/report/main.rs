//! What `report.html` says, read without a browser.

mod fits;

use alb::{Difference, Estimator, Fitted, Grid, Infer, NoInterval, Options, Settings};
use fits::{HOSTILE, example, hostile, party, report, widened, with_intervals};
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// The words of some markup, with one space for each run of tags and spaces.
fn words(markup: &str) -> String {
    let pieces = markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn section(page: &str, id: &str) -> String {
    words(between(page, &format!("<section id=\"{id}\""), "</section>"))
}

fn embedded_rows(page: &str) -> Vec<(usize, String, String)> {
    let data: serde_json::Value =
        serde_json::from_str(between(page, "application/json\">", "</script>")).unwrap();
    serde_json::from_value(data["rows"].clone()).unwrap()
}

#[track_caller]
fn has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "no {piece:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_rounded(cell: &str, value: f64) {
    let shown: f64 = cell.replace('−', "-").parse().unwrap();
    assert!((shown - value).abs() <= 0.005 * value.abs(), "{cell} for {value}");
}

fn fit_with(options: Options) -> Fitted {
    example(&Settings { options, ..Settings::default() })
}

#[test]
fn the_example_shows_its_results() {
    let fitted = example(&with_intervals());
    let (page, results) = (report(&fitted, "cognition"), &fitted.results);
    let selected = format!("{} of 39 features selected", results.fit.active);
    has(&words(between(&page, "<header>", "</header>")), &["600 individuals used", "0 left for", &selected]);
    has(&section(&page, "holdings"), &["(3 patterns)", "csf 400 400 13", "mri 200 pet 200 200 csf mri"]);
    has(
        &section(&page, "checks"),
        &["differ in nothing that was found", "left the parties exact", "empty cells"],
    );
    has(&section(&page, "reproduce"), &["Seed 1", "Folds 5", &results.fingerprint()]);
    assert_eq!(page.matches("<svg").count(), 6);

    let (forest, rows) = (section(&page, "findings"), embedded_rows(&page));
    assert_eq!(rows.len(), 39);
    for (place, ((party, name, cells), (holder, feature))) in rows.iter().zip(results.strongest()).enumerate()
    {
        assert_eq!((&results.parties[*party].name, name), (&holder.name, &feature.label()));
        let found = feature.interval().unwrap();
        let values = [
            feature.value,
            feature.value * feature.scale,
            found.estimate,
            found.std_error,
            found.low,
            found.high,
        ];
        cells.split('|').zip(values).for_each(|(cell, value)| assert_rounded(cell, value));
        assert_eq!(forest.contains(&format!(" {name} ")), place < 15, "{name}");
    }
    let strongest = results.strongest()[0].1;
    let shown = between(&forest, &format!("{} ", strongest.feature), " ");
    assert_rounded(shown, strongest.interval().unwrap().estimate * strongest.scale);
}

#[test]
fn a_large_effect_without_an_interval_is_still_drawn() {
    let mut fitted = example(&with_intervals());
    let features = &mut fitted.results.parties[1].features;
    let hippocampus = features.iter_mut().find(|feature| feature.feature == "hippocampus_ml").unwrap();
    hippocampus.inference = Some(Err(NoInterval::FewCases));
    has(&section(&report(&fitted, "y"), "findings"), &["hippocampus_ml", "1 feature has no interval"]);
}

#[test]
fn a_category_is_drawn_and_tabulated_against_its_reference() {
    let names = |names: &[&str]| names.iter().map(|&name| name.into()).collect();
    let (infer, tests) = (Infer::Features(names(&["apoe4", "scanner"])), vec![names(&["scanner"])]);
    let fitted = example(&Settings { infer, tests, adjust: names(&["scanner"]), ..Settings::default() });
    let (page, results) = (report(&fitted, "cognition"), &fitted.results);
    let found = results.coefficient("csf", "apoe4").unwrap().interval().unwrap();
    assert_rounded(between(&section(&page, "findings"), "apoe4 (yes vs no) ", " "), found.estimate);

    let table = section(&page, "paper");
    let cells: Vec<_> = between(&table, " reference yes ", " mri").split(' ').collect();
    [(1, found.estimate), (2, found.low), (4, found.high)]
        .iter()
        .for_each(|&(at, value)| assert_rounded(cells[at], value));
    let p_value = format!("{:.3}", results.tests[0].result.unwrap().p_value);
    has(&table, &[&format!("scanner † {p_value} A "), "without a penalty: scanner"]);
    has(&section(&page, "tests"), &[&format!(" 2 {p_value} ")]);
}

#[test]
fn hints_name_options_as_the_interface_does() {
    let mut fitted = example(&Settings::default());
    assert!(!words(between(&report(&fitted, "y"), "<body>", "<script")).contains(" --"));
    fitted.results.respell(|option| format!("{option}="));
    has(
        &report(&fitted, "y"),
        &["<code>infer=</code> adds", "<code>infer=</code> gives", "<code>estimator=</code>"],
    );
}

#[test]
fn the_blend_is_set_beside_its_rivals() {
    let fitted = example(&Settings::default());
    let page = report(&fitted, "cognition");
    let rows: Vec<_> =
        between(&page, "id=\"contenders\"", "</table>").split("<tr").skip(3).map(words).collect();
    has(&rows.join("\n"), &["(plain)", "(ridged)", "(sharp)", "mean-fill", "the mean alone"]);
    for (row, component) in rows.iter().zip(&fitted.results.fit.components) {
        let cells: Vec<_> =
            between(row, &format!(" {:.0}% ", 100.0 * component.weight), " ±").split(' ').collect();
        assert_rounded(cells[0], component.lambda);
        assert_rounded(cells[2], component.score.unwrap().loss);
    }
    assert!(rows[fitted.results.fit.components.len()..4].iter().all(|row| row.contains(" 0% ")));
}

#[test]
fn a_rival_with_a_lower_error_is_not_said_to_be_behind() {
    let mut fitted = example(&Settings::default());
    let results = &mut fitted.results;
    results.fit.components.truncate(1);
    results.fit.components[0].weight = 1.0;
    results.fit.components[0].score.as_mut().unwrap().loss = 1e3;
    let text = section(&report(&fitted, "cognition"), "estimator");
    has(&text, &["leads, after the safeguards", "held back by the safeguards"]);
    assert!(!text.contains("behind the leader"));
}

#[test]
fn every_kind_of_fit_is_described() {
    let with = |estimator, lambda| Options { estimator, lambda, ..Options::DEFAULT };
    let grid = Some(Grid { count: 30, ratio: 0.01 });
    let overlapping = || vec![party("a", 0..200, &["u", "v"], Some(1.0)), party("b", 50..260, &["w"], None)];
    let of = |tables, options| alb::fit(tables, &Settings { options, ..Settings::default() }).unwrap();
    let one_target = Settings { infer: Infer::Features(vec!["gfap".into()]), ..Settings::default() };
    let cases: [(Fitted, &[&str]); 9] = [
        (fit_with(with(Estimator::MeanFill, Some(0.2))), &["The penalty was fixed", "0.2 (fixed)"]),
        (fit_with(with(Estimator::MeanFill, Some(0.0))), &["0 (fixed)"]),
        (fit_with(with(Estimator::MeanFill, Some(1e6))), &["No feature was selected"]),
        (fit_with(Options { grid, ..with(Estimator::MeanFill, None) }), &["30, down to 0.01"]),
        (fit_with(with(Estimator::Refined, None)), &["for comparison only"]),
        (fit_with(with(Estimator::Discom, None)), &["discom (α₁", "lowest error"]),
        (of(overlapping(), with(Estimator::CompleteCase, None)), &["uses only the 150 of them (75%)"]),
        (of(vec![party("a", 0..99, &["u"], Some(1.0))], Options::DEFAULT), &["1 party", "would lose none"]),
        (example(&one_target), &["Debiased estimates, each", "A cross is"]),
    ];
    for (fitted, pieces) in cases {
        let page = report(&fitted, "y");
        let text = words(between(&page, "<body>", "<script"))
            + &section(&page, "work")
            + &section(&page, "reproduce");
        has(&text, pieces);
        assert!(!text.split(' ').any(|word| ["NaN", "inf", "−inf"].contains(&word)), "{text}");
    }
}

#[test]
fn what_must_not_be_missed_comes_first() {
    let mut fitted = example(&with_intervals());
    assert!(!report(&fitted, "y").contains("class=\"caution\""));
    let results = &mut fitted.results;
    results.parties[0].differences =
        vec![Difference { block: 2, feature: Some("gfap".into()), difference: 0.5 }];
    results.fit.components.iter_mut().for_each(|component| component.weight *= 0.4);
    results.parties[1].warnings.push("a further release".into());
    results.parties[1].noise = 0.25;
    let page = report(&fitted, "y");
    let header = words(between(&page, "<header>", "</header>"));
    has(&header, &["little sign", "mri : a further release", "noise"]);
    has(&section(&page, "estimator"), &["weights add up to 40%"]);
    has(&section(&page, "checks"), &["None: sent exact csf , pet 0.25 SD mri", "pet gfap csf 0.5"]);
}

#[test]
fn one_individual_s_holders_are_not_drawn() {
    let picture = |lacking: &str| {
        let rows = |name| u32::from(name == lacking)..100;
        let others = ["b", "c"].map(|name| party(name, rows(name), &[name], None));
        let tables = [party("a", 0..100, &["a"], Some(1.0))].into_iter().chain(others).collect();
        let page = report(&alb::fit(tables, &Settings::default()).unwrap(), "y");
        assert!(!page.contains("person"));
        let shapes =
            between(&page, "missingness patterns", "</svg>").lines().filter(|line| line.contains("<rect"));
        shapes.collect::<String>()
    };
    assert_eq!(picture("b"), picture("c"));
    assert_ne!(picture("b"), picture("neither"));
}

#[test]
fn names_add_no_markup() {
    let page = report(&hostile(), HOSTILE[4]);
    for (tag, count) in
        [("<script", 2), ("</script", 2), ("<img", 0), ("<!--", 1), ("</title", 1), ("<b id", 0)]
    {
        assert_eq!(page.matches(tag).count(), count, "{tag}");
    }
    assert!(!page.contains(['\u{202e}', '\u{1b}']));
    let rows = embedded_rows(&page);
    assert!(HOSTILE[..7].iter().all(|name| rows.iter().any(|row| row.1.starts_with(name))));
}

#[test]
fn a_wide_fit_stays_small() {
    let page = report(&widened(&Settings::default()), "y");
    assert_eq!(embedded_rows(&page).len(), 100_032);
    let data = between(&page, "application/json\">", "</script>").len();
    assert!(data < 25 * 100_032 && page.len() - data < 250_000, "{data} of {}", page.len());
    has(&section(&page, "paper"), &["the strongest 60 of"]);
}

#[test]
fn the_command_writes_the_same_bytes_and_spares_a_user_s_file() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("my results/report.html");
    let fit = || {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/example");
        let mut alb = Command::new(env!("CARGO_BIN_EXE_alb"));
        alb.current_dir(&folder).arg("fit").args(["csf.csv", "mri.csv"].map(|file| example.join(file)));
        alb.args(["--response", "cognition", "--seed", "7", "--out", "my results"]);
        (alb.output().unwrap().status.code(), fs::read_to_string(&path).unwrap())
    };
    let first = fit();
    assert_eq!((first.0, &first), (Some(0), &fit()));
    has(&section(&first.1, "reproduce"), &["--seed 7 --out &#39;my results&#39;", "Seed 7"]);
    assert!(!first.1.contains("SIM0"), "the report names no individual");

    fs::write(&path, "<!DOCTYPE html>\n<p>Mine").unwrap();
    assert_eq!(fit(), (Some(2), "<!DOCTYPE html>\n<p>Mine".into()));
}
