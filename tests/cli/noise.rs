//! Keys, releases, and what noise leaves in the output.

use crate::support::*;
use std::fs;

#[test]
fn no_noise_is_the_same_as_no_flag() {
    let folder = Folder::example();
    let fit = |options| {
        let ran =
            folder.alb(&format!("fit {FILES} --response cognition --infer gfap --out out {options}")).done();
        (ran.out, folder.text("out/coefficients.csv"), folder.snapshot("out/model"))
    };
    assert_eq!(fit("--noise 0"), fit(""));
    assert!(!folder.path("home").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn keys_are_made_once_and_stay_private() {
    use std::os::unix::fs::PermissionsExt;
    const KEYS: &str = "home/.local/state/alb/noise-keys";
    let folder = Folder::example();
    let ran = folder.quick_fit("--noise 0.5").done();
    has(&ran.out, &["perturbed linear predictors, with noise 0.5."]);
    has(&ran.err, &["new noise keys for 'csf', 'mri', 'pet'", KEYS]);
    assert_eq!(folder.json("out/summary.json")["predictors"], "perturbed");
    let (keys, results) = (folder.snapshot(KEYS), folder.snapshot("out"));
    let mode = |name: &str| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert!(mode(KEYS) == 0o700 && keys.len() == 9 && keys.keys().all(|name| mode(name) == 0o600));
    let secret = |party| folder.json(&format!("{KEYS}/{party}.key"))["secret"].as_str().unwrap().to_owned();
    assert_ne!(secret("csf"), secret("mri"));
    for text in results.values().chain([&ran.out, &ran.err]) {
        assert!(!["csf", "mri", "pet"].iter().any(|party| text.contains(&secret(party)[..16])));
        assert!(!text.contains("SIM0"), "the output is about no individual");
    }

    assert!(!folder.quick_fit("--noise 0.5").done().err.contains("new noise keys"));
    assert_eq!((folder.snapshot(KEYS), folder.snapshot("out")), (keys, results.clone()));
    folder.quick_fit("--noise 0.5 --noise-keys other").done();
    assert_ne!(folder.text("out/coefficients.csv"), results["out/coefficients.csv"]);

    fs::set_permissions(folder.path("other/mri.key"), fs::Permissions::from_mode(0o644)).unwrap();
    folder.quick_fit("--noise 0.5 --noise-keys other").refused(&["mri.key", "chmod 600"]);
}

#[test]
fn a_damaged_key_is_never_replaced() {
    let folder = Folder::example();
    folder.quick_fit("--noise 0.5 --noise-keys keys").done();
    fs::write(folder.path("keys/pet.key"), "{\"version\":1,\"secr").unwrap();
    folder.quick_fit("--noise 0.5 --noise-keys keys").refused(&["pet.key", "damaged"]);
    folder.quick_fit("--noise 0.5 --noise-keys keys/../out/keys").refused(&["inside --out"]);
}

#[test]
fn a_party_can_have_its_own_level() {
    let folder = Folder::example();
    let ran = folder.quick_fit("--noise 0.25 --noise mri=1 --noise pet=0 --noise-keys keys").done();
    has(&ran.out, &["noise 0.25 to 1, but exact ones from 'pet'"]);
    let summary = folder.json("out/summary.json");
    assert_eq!([0, 1, 2].map(|party| summary["parties"][party]["noise"].as_f64().unwrap()), [0.25, 1.0, 0.0]);
    assert_eq!(summary["predictors"], "mixed");
    assert!(!folder.path("keys/pet.key").exists());
}

#[test]
fn a_changed_cell_or_level_needs_the_owners_consent() {
    let folder = Folder::example();
    let fit = |options: &str| folder.quick_fit(&format!("--quiet --noise-keys keys {options}"));
    assert_eq!(fit("--noise 0.5").done().err, "");
    folder.edit("csf.csv", |rows| rows[1..].reverse());
    assert_eq!(fit("--noise 0.5 --seed 9 --folds 3 --infer gfap --threads 6").done().err, "");

    let before = (folder.snapshot("keys"), folder.snapshot("out"));
    fit("--noise 0.5 --noise mri=0.6").refused(&["party 'mri'", "another noise level", "--further-release"]);
    assert_eq!((folder.snapshot("keys"), folder.snapshot("out")), before);
    let changed = fit("--noise 0.5 --noise mri=0.6 --further-release").done().err;
    has(&changed, &["warning: party 'mri'", "further release"]);
    assert_eq!(changed.lines().count(), 1);
    folder.edit("csf.csv", |rows| {
        *rows[1].last_mut().unwrap() = if rows[1].last().unwrap() == "no" { "yes" } else { "no" }.into()
    });
    fit("--noise 0.5").refused(&["party 'csf'", "'apoe4'", "other values"]);
    has(&fit("--noise 0.5 --further-release").done().err, &["warning: party 'csf'", "further release"]);
    has(&folder.text("out/summary.json"), &["further release"]);
    assert_eq!(fit("--noise 0.5").done().err, "");
}

#[test]
fn a_study_that_recruits_keeps_its_reference_category_and_its_predictions() {
    let folder = Folder::example().with_public_keys();
    let fit = |sites: &str| {
        let row = |(row, site): (usize, char)| {
            let y = f64::from(site == 'c') * 5.0 + ((row * row) as f64).sin();
            format!("p{row},{y},{site},{}\n", (row as f64).cos())
        };
        let text: String = sites.chars().enumerate().map(row).collect();
        fs::write(folder.path("pet.csv"), format!("id,y,site,x\n{text}")).unwrap();
        folder.alb("fit pet.csv --response y --infer site --noise 0.1 --noise-keys keys --out out").done().err
    };
    let first = "abcb".repeat(60);
    has(&fit(&first), &["against \"b\""]);
    has(&fit(&(first + &"c".repeat(100))), &["against \"b\""]);
    let rows = folder.rows("out/coefficients.csv");
    let estimate = |name| number(&feature(&rows, name)[column(&rows, "estimate")]);
    assert!(estimate("site=a").abs() < 0.5 && (estimate("site=c") - 5.0).abs() < 0.5);

    let keys = folder.snapshot("keys");
    folder.alb("predict out pet.csv --noise-keys keys --out p.csv").done();
    assert_eq!(folder.snapshot("keys"), keys);
    let predicted = |id: &str| number(&folder.rows("p.csv").iter().find(|row| row[0] == id).unwrap()[1]);
    assert!(predicted("p0") < 2.0 && predicted("p1") < 2.0 && predicted("p2") > 3.0);
}

#[test]
fn the_blocks_of_a_file_share_its_key_and_its_record() {
    let folder = Folder::example();
    let fit =
        |options: &str| folder.alb(&format!("fit pet.csv {QUICK} --noise-keys keys --out out {options}"));
    fit("--noise 0.5").done();
    let keys = folder.snapshot("keys");
    fit("--noise 0.5 --block tau=tau_* --block fdg=fdg_*").done();
    folder.alb("predict out pet.csv --noise-keys keys --out p.csv").done();
    assert_eq!(folder.snapshot("keys"), keys);
    fit("--noise 0.6 --block all=*").refused(&["further release"]);
}

#[test]
fn the_blocks_of_a_file_release_its_response_once() {
    let folder = Folder::example();
    // The responses of the block 'amyloid' vary far less than the file's.
    folder.edit("pet.csv", |rows| {
        let outside = rows[1..].iter_mut().filter(|row| (number(&row[1]) - 70.0).abs() > 4.0);
        outside.for_each(|row| row[2..6].fill(String::new()));
    });
    let mean_response = |options: &str| {
        let empty = "--response cognition --estimator mean-fill --lambda 1e6";
        folder.alb(&format!("fit pet.csv {empty} --out out {options}")).done();
        folder.json("out/summary.json")["intercept"].as_f64().unwrap()
    };
    let split = |noise: &str| mean_response(&format!("--block amyloid=amyloid_* --noise-keys keys {noise}"));
    let released = split("--noise 0.5");
    assert!((released - split("")).abs() > 1e-3);
    for same in [
        split("--noise 0.5 --noise amyloid=0"),
        mean_response(
            "--block rest=* --exclude amyloid_frontal,amyloid_cingulate,amyloid_parietal,amyloid_temporal --noise 0.5 --noise-keys keys",
        ),
    ] {
        assert!((same - released).abs() < 1e-9, "{same}, not {released}");
    }
}

#[test]
fn a_check_releases_the_responses_alone() {
    let folder = Folder::example();
    folder.alb(&format!("check {FILES} {QUICK} --noise 0.5 --noise-keys keys")).done();
    let refusal = folder.quick_fit("--noise 1 --noise-keys keys");
    refusal.refused(&["further release of 'cognition' ("]);
    folder.quick_fit("--noise 0.5 --noise-keys keys").done();
    folder.edit("pet.csv", |rows| rows[1][2] = "3".into());
    folder
        .alb(&format!("check {FILES} {QUICK} --noise 0.5 --noise-keys keys"))
        .refused(&["'amyloid_frontal'"]);
}

#[test]
fn a_record_of_version_1_still_counts() {
    let migrated = || {
        let folder = Folder::example().with_public_keys();
        for party in ["csf", "mri", "pet"] {
            let record = fixture(&format!("model/recorded/{party}.releases"));
            fs::copy(record, folder.path(&format!("keys/{party}.releases"))).unwrap();
        }
        folder
    };
    let recruit = |rows: &mut Rows| rows.push([vec!["NEW".into()], rows[1][1..].to_vec()].concat());
    let folder = migrated();
    folder.quick_fit("--noise 0.6 --noise-keys keys").refused(&["further release", "alb 0.1"]);
    folder.edit("pet.csv", recruit);
    folder.quick_fit("--noise 0.5 --noise-keys keys").refused(&["party 'pet'", "alb 0.1"]);

    // One fit of the same data carries the releases over, and the old model goes on predicting from them.
    let folder = migrated();
    let old =
        format!("predict {} {FILES} --noise-keys keys --out p.csv", fixture("model/recorded").display());
    assert_eq!(folder.quick_fit("--noise 0.5 --noise-keys keys --quiet").done().err, "");
    folder.alb(&old).done();
    folder.edit("pet.csv", recruit);
    assert_eq!(folder.quick_fit("--noise 0.5 --noise-keys keys --quiet").done().err, "");
}

#[test]
fn other_digits_get_the_same_predictions() {
    for model in ["out".into(), fixture("model/recorded").display().to_string()] {
        let folder = Folder::example().with_public_keys();
        folder.quick_fit("--noise 0.5 --noise-keys keys").done();
        let mut rows = folder.rows("pet.csv");
        // Half of them were in no fit.
        rows[200..].iter_mut().for_each(|row| row[0] += "x");
        let predict = |error: f64, flag: &str| {
            let mut rows = rows.clone();
            let cells = rows[1..].iter_mut().flat_map(|row| &mut row[2..]).filter(|cell| !cell.is_empty());
            cells.for_each(|cell| *cell = (number(cell) * (1.0 + error)).to_string());
            folder.write_rows("new/pet.csv", &rows);
            folder.alb(&format!("predict {model} new/pet.csv --out p.csv --noise-keys keys {flag}"))
        };
        predict(0.0, "").done();
        let first = folder.rows("p.csv");
        for digits in 4..13 {
            predict(0.1f64.powi(digits), "").done();
            assert_eq!(folder.rows("p.csv"), first);
        }
        predict(0.2, "").refused(&["party 'pet'", "--further-release"]);
        has(&predict(0.2, "--further-release").done().err, &["further release"]);
    }
}

/// Every number in a JSON value that stands under this name.
fn numbers(value: &serde_json::Value, name: &str) -> Vec<f64> {
    let inner = value.as_object().into_iter().flat_map(|object| object.values());
    let inner = inner.chain(value.as_array().into_iter().flatten()).flat_map(|inner| numbers(inner, name));
    value[name].as_f64().into_iter().chain(inner).collect()
}

#[test]
fn a_model_part_has_no_exact_statistic() {
    const LOAD: f64 = 73_500.0;
    let part = |folder: &Folder, loads: &[f64]| {
        let row = |(row, load)| format!("p{row},{},{load}\n", (f64::from(row * row)).sin());
        let text: String = (0..).zip(loads).map(row).collect();
        fs::write(folder.path("pet.csv"), format!("id,y,load\n{text}")).unwrap();
        let options = "--estimator mean-fill --lambda 0 --noise 1 --noise-keys keys";
        folder.alb(&format!("fit pet.csv --response y {options} --out out")).done();
        folder.json("out/model/pet.json")
    };
    let far = |guess: f64, truth: f64| (guess / truth - 1.0).abs() > 0.01;
    let (folder, mut loads) = (Folder::example().with_public_keys(), vec![0.0; 400]);
    loads[7] = LOAD;
    let first = part(&folder, &loads);
    let (means, scales) = (numbers(&first, "mean"), numbers(&first, "scale"));
    assert_eq!((means.len(), scales.len()), (2, 2));
    assert!(means.iter().all(|mean| far(400.0 * mean, LOAD)));
    // Neither the column's own spread nor that of the noise which covers its gap gives the value.
    assert!(scales.iter().all(|scale| far(scale * 400.0 / 399f64.sqrt(), LOAD) && far(scale / 1.1, LOAD)));
    loads.push(20_000.0);
    let added = numbers(&part(&folder, &loads), "mean");
    assert!(added.iter().zip(means).all(|(after, before)| far(401.0 * after - 400.0 * before, 20_000.0)));
}

#[test]
fn a_fit_that_breaks_off_has_released_too() {
    let folder = Folder::example();
    let indefinite = "--response cognition --estimator discom --alpha1 1 --alpha2 1 --lambda 0.1 --out out";
    folder.alb(&format!("fit {FILES} {indefinite} --noise 3 --noise-keys keys")).refused(&["indefinite"]);
    let again = folder.quick_fit("--noise 1 --noise-keys keys --further-release").done();
    assert_eq!(again.err.matches("further release").count(), 3);
}

#[test]
fn prediction_repeats_the_noise_and_needs_the_key() {
    let folder = Folder::example();
    folder.quick_fit("--noise 0.5 --noise-keys keys").done();
    let keys = folder.snapshot("keys");
    let predict =
        |files: &str, keys: &str| folder.alb(&format!("predict out {files} --out p.csv --noise-keys {keys}"));
    predict("pet.csv", "keys").done();
    let all = folder.rows("p.csv");
    folder.write_rows("few/pet.csv", &folder.rows("pet.csv")[..20]);
    predict("few/pet.csv", "keys").done();
    assert_eq!(folder.rows("p.csv"), all[..20]);
    assert_eq!(folder.snapshot("keys"), keys);

    // The same values under another ID get other noise, so the predictor is not the exact one.
    folder.edit("few/pet.csv", |rows| rows[1][0] = "A".into());
    predict("few/pet.csv", "keys").done();
    assert_ne!(folder.rows("p.csv")[1][1], all[1][1]);

    predict("pet.csv", "none").refused(&["pet.key", "--noise-keys"]);
    assert!(!folder.path("none").exists());
    folder.alb(&format!("fit {FILES} {QUICK} --noise 0.5 --noise-keys other --out elsewhere")).done();
    predict("pet.csv", "other").refused(&["party 'pet'", "not the one of the fit"]);
}
