//! What an analysis plan asks for: adjustment, joint tests, reference levels and the table for a paper.

use crate::support::*;

const MODELS: [(&str, &str); 3] = [
    ("--response cognition", "estimate"),
    ("diagnosis.csv --response dementia --exclude cognition", "odds_ratio"),
    ("onset.csv --response years --event diagnosed --exclude cognition", "hazard_ratio"),
];

/// The features of `coefficients.csv` that a condition on their row picks.
fn features(folder: &Folder, is_picked: impl Fn(&[String]) -> bool) -> Vec<String> {
    folder.rows("out/coefficients.csv")[1..]
        .iter()
        .filter(|row| is_picked(row))
        .map(|row| row[1].clone())
        .collect()
}

fn rename(folder: &Folder, file: &str, from: &str, to: &str) {
    folder.edit(file, |rows| {
        let index = column(rows, from);
        rows[0][index] = to.into();
    });
}

#[test]
fn a_plan_is_answered_in_every_family() {
    let folder = Folder::with_outcomes();
    for (model, effect) in MODELS {
        let plan = "--adjust apoe4,scanner --infer apoe4,scanner,hippo* --test scanner --test pet --test gfap,cuneus_mm";
        let ran = folder.alb(&format!("fit {FILES} {model} {plan} --reference scanner=C --out out")).done();
        has(
            &ran.out,
            &["without a penalty, for 'apoe4', 'scanner'", "scanner=A (vs C)", "apoe4 (yes vs no)"],
        );
        has(&ran.out, &["joint test of", "gfap,cuneus_mm", "tests.csv"]);
        let (coefficients, tests) = (folder.rows("out/coefficients.csv"), folder.rows("out/tests.csv"));
        assert!(
            ["scanner=A", "scanner=B"].iter().all(|name| number(&feature(&coefficients, name)[2]) != 0.0)
        );

        assert_eq!(tests[0], ["group", "statistic", "df", "p_value"]);
        assert!(tests[1..].iter().map(|row| &row[0]).eq(["scanner", "pet", "gfap,cuneus_mm"]));
        assert!(tests[1..].iter().map(|row| number(&row[2])).eq([2.0, 10.0, 2.0]), "{tests:?}");
        // Only the second group has an effect, and only the score has the power to show it for sure.
        let found = tests[1..].iter().map(|row| number(&row[3]) < 0.001);
        assert!(effect != "estimate" || found.eq([false, true, false]), "{tests:?}");
        let summary = folder.json("out/summary.json");
        assert_eq!(summary["tests"][1]["p_value"], number(&tests[2][3]));
        let mri = summary["parties"].as_array().unwrap().iter().find(|party| party["name"] == "mri");
        assert_eq!(mri.unwrap()["references"]["scanner"], "C");
        assert_eq!(summary["adjust"][1], "scanner");

        let table = folder.rows("out/paper-table.csv");
        let names: Vec<_> = table[1..].iter().map(|row| row[1..3].join(" ")).collect();
        assert_eq!(
            names,
            ["apoe4 no", "apoe4 yes", "hippocampus_ml ", "scanner C", "scanner A", "scanner B"]
        );
        let cell = |row: usize, name| &table[row][column(&table, name)];
        assert_eq!(
            [cell(4, "note"), cell(4, effect), cell(4, "joint_p_value")],
            ["reference", "", &tests[1][3]]
        );
        let low = if effect == "estimate" { "ci_low" } else { "ratio_low" };
        for (ours, theirs) in [(effect, effect), ("ci_low", low), ("p_value", "p_value")] {
            assert_eq!(cell(5, ours), &feature(&coefficients, "scanner=A")[column(&coefficients, theirs)]);
        }
        has(&folder.text("out/report.html"), &["id=\"paper-table\"", "id=\"tests\"", "scanner=A (vs C)"]);
    }
}

#[test]
fn the_table_counts_those_who_were_analysed_and_observed() {
    let folder = Folder::example();
    for file in FILES.split(' ') {
        folder.edit(file, |rows| {
            rows.iter_mut().filter(|row| row[0].ends_with('7')).for_each(|row| row[1].clear())
        });
    }
    folder.edit("mri.csv", |rows| {
        rows.iter_mut().skip(1).step_by(9).for_each(|row| row.last_mut().unwrap().clear())
    });
    let mri = folder.rows("mri.csv");
    let pet = folder.rows("pet.csv");
    for (options, only_complete) in [("", false), ("--estimator complete-case", true)] {
        let analysed = |row: &&Vec<String>| {
            !row[1].is_empty() && (!only_complete || pet.iter().any(|other| other[0] == row[0]))
        };
        folder
            .alb(&format!("fit mri.csv pet.csv --response cognition --infer mri {options} --out out"))
            .done();
        let table = folder.rows("out/paper-table.csv");
        assert_eq!(table.len(), 1 + 14 + 3);
        for row in &table[1..] {
            let cells = mri[1..].iter().filter(analysed).map(|cells| &cells[column(&mri, &row[1])]);
            let count =
                cells.filter(|cell| if row[2].is_empty() { !cell.is_empty() } else { **cell == row[2] });
            assert_eq!(row[3], count.count().to_string(), "{row:?}");
        }
    }
    folder.quick_fit("--infer scanner,apoe4 --noise mri=0.5 --noise-keys keys").done();
    assert!(folder.rows("out/paper-table.csv")[1..].iter().all(|row| row[3].is_empty() == (row[0] == "mri")));
}

#[test]
fn all_three_options_select_features_alike() {
    let folder = Folder::example();
    for (name, count) in [
        ("gfap", 1),
        ("csf:gfap", 1),
        ("scanner", 2),
        ("scanner=C", 1),
        ("pet", 10),
        ("*tau*", 6),
        ("pet:*tau*", 3),
        ("ABETA4?", 2),
        ("gfap,scann*,gfap", 3),
        ("all", 39),
    ] {
        let fixed = "--response cognition --estimator mean-fill --lambda 1e3";
        folder
            .alb(&format!("fit {FILES} {fixed} --adjust {name} --infer {name} --test {name} --out out"))
            .done();
        let inferred = features(&folder, |row| !row[3].is_empty());
        assert_eq!(
            (inferred.len(), &inferred),
            (count, &features(&folder, |row| number(&row[2]) != 0.0)),
            "{name}"
        );
        assert_eq!(number(&folder.rows("out/tests.csv")[1][2]), count as f64, "{name}");
    }
}

#[test]
fn unclear_names_are_refused_with_the_way_out() {
    let folder = Folder::example();
    rename(&folder, "pet.csv", "fdg_temporal", "gfap");
    rename(&folder, "csf.csv", "strem2", "mri");
    for (options, pieces) in [
        ("--adjust scaner", ["--adjust: no party has a feature 'scaner'", "Did you mean 'scanner'?"]),
        ("--test pett", ["--test: no party has a feature 'pett'", "Did you mean 'pet'?"]),
        ("--test apoe4,vol_*", ["--test", "matches 'vol_*'"]),
        ("--adjust gfap", ["--adjust: several parties", "'csf:gfap', 'pet:gfap'"]),
        ("--test mri", ["'csf:mri' for the feature", "'mri:*' for the party"]),
        ("--reference scanner=D", ["there is no category \"D\"", "\"A\", \"B\", \"C\""]),
        ("--reference scaner=B", ["--reference: no file has a column 'scaner'", "'scanner'"]),
        ("--reference scanner", ["--reference", "such as smoking=never"]),
        ("--reference scanner=B --reference mri:scanner=C", ["scanner", "is both \"B\" and \"C\""]),
        ("--reference ykl40=1", ["ykl40", "--categorical"]),
        ("--reference cognition=1", ["cognition", "--event-value"]),
    ] {
        folder.quick_fit(options).refused(&pieces);
    }
    folder.quick_fit("--infer mri --test mri:* --test csf:mri").done();
    assert_eq!(features(&folder, |row| !row[3].is_empty()), ["mri"]);
}

#[test]
fn another_reference_is_the_same_model() {
    let folder = Folder::example();
    folder.edit("csf.csv", |rows| rows.retain(|row| !row.contains(&String::new())));
    folder.edit("mri.csv", |rows| rows.retain(|row| !row.contains(&String::new())));
    let fit = |options: &str| {
        let fixed =
            "--response cognition --estimator mean-fill --lambda 0.2 --tol 1e-10 --adjust scanner,apoe4";
        folder.alb(&format!("fit csf.csv mri.csv {fixed} {options} --out out")).done();
        folder.alb("predict out csf.csv mri.csv --out p.csv").done();
        let predictions: Vec<_> = folder.rows("p.csv")[1..].iter().map(|row| number(&row[1])).collect();
        (folder.rows("out/coefficients.csv"), predictions)
    };
    let ((usual, expected), (turned, predictions)) = (fit(""), fit("--reference scanner=c,apoe4=YES"));
    for (before, after) in [("scanner=C", "scanner=A"), ("apoe4", "apoe4=no")] {
        assert!((number(&feature(&usual, before)[2]) + number(&feature(&turned, after)[2])).abs() < 1e-6);
    }
    assert!(predictions.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6));
}

#[test]
fn another_reference_under_noise_is_a_further_release() {
    let folder = Folder::example();
    let fit = |options: &str| folder.quick_fit(&format!("--noise 0.5 --noise-keys keys {options}"));
    fit("--reference scanner=C").done();
    let first = folder.text("out/coefficients.csv");
    fit("").done();
    assert_eq!(folder.text("out/coefficients.csv"), first);
    fit("--infer scanner=C").refused(&["keeps the reference category"]);
    fit("--reference scanner=B").refused(&["another reference category", "--further-release"]);
}

#[test]
fn a_group_without_a_test_gets_a_reason_and_old_tests_do_not_linger() {
    let folder = Folder::example();
    folder.edit("pet.csv", |rows| rows[1..].iter_mut().for_each(|row| row[2] = "1".into()));
    has(
        &folder.quick_fit("--test amyloid_frontal --test pet").done().out,
        &["No test of 'amyloid_frontal'", "constant"],
    );
    let tests = folder.rows("out/tests.csv");
    assert_eq!((tests[1].join(","), number(&tests[2][2])), ("amyloid_frontal,,,".into(), 9.0));

    folder.quick_fit("").done();
    assert!(!folder.path("out/tests.csv").exists());
    folder.write_rows("out/tests.csv", &[vec!["mine".into()]]);
    folder.quick_fit("").done();
    folder.quick_fit("--test pet").refused(&["tests.csv"]);
    assert_eq!(folder.text("out/tests.csv"), "mine\n");
}

#[test]
fn a_copy_of_a_feature_is_adjusted_for_and_tested_with_it() {
    let folder = Folder::example();
    folder.edit("pet.csv", |rows| rows[1..].iter_mut().for_each(|row| row[3] = row[2].clone()));
    let (first, second) = ("amyloid_cingulate", "amyloid_frontal");
    for adjusted in [first, second] {
        let tests = format!("--test {first} --test {second} --test {first},{second}");
        let fixed = "--response cognition --estimator mean-fill --lambda 1e3";
        let ran = folder.alb(&format!("fit {FILES} {fixed} --adjust {adjusted} {tests} --out out")).done();
        has(&ran.out, &[&format!("No test of '{first}'"), "a copy of another feature"]);
        assert_eq!(features(&folder, |row| number(&row[2]) != 0.0), [first]);
        assert!(folder.rows("out/tests.csv")[1..].iter().map(|row| &row[2]).eq(["", "", "1.0"]));
    }
}

#[test]
fn long_names_stay_apart_in_the_terminal() {
    let folder = Folder::example();
    let long = |middle| format!("volume_of_the_left_and_right_{middle}_over_the_intracranial_volume");
    for name in ["hippocampus", "amygdala", "thalamus"] {
        rename(&folder, "mri.csv", &format!("{name}_ml"), &long(name));
    }
    let out = folder.quick_fit("--infer volume*").done().out;
    has(&out, &["hippocampus", "amygdala", "thalamus"]);
    assert!(
        out.lines().filter(|line| line.starts_with("mri")).all(|line| line.chars().count() <= 100),
        "{out}"
    );
}

#[test]
fn no_error_advises_leaving_out_the_party_that_was_asked_about() {
    let few = Folder::example();
    few.edit("pet.csv", |rows| rows.truncate(21));
    has(&few.quick_fit("--infer gfap").err, &["party 'pet' has 20 labelled rows", "Leave it out"]);
    let apart = Folder::example();
    let in_mri: Vec<_> = apart.rows("mri.csv").into_iter().map(|row| row[0].clone()).collect();
    apart.edit("pet.csv", |rows| rows.retain(|row| !in_mri[11..].contains(&row[0])));
    apart.quick_fit("--infer gfap").refused(&["Leave out party 'pet'"]);
    for asked in ["--infer pet", "--test fdg*", "--infer gfap --adjust fdg_angular"] {
        let ran = few.quick_fit(asked);
        ran.refused(&["party 'pet' has 20 labelled rows"]);
        assert!(!ran.err.contains("Leave"), "{}", ran.err);
        apart.quick_fit(asked).refused(&["Leave out party 'mri'"]);
    }
    let ran = apart.quick_fit("--test pet,mri");
    ran.refused(&["'pet'", "'mri'", "15 are needed"]);
    assert!(!ran.err.contains("Leave"), "{}", ran.err);
}
