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
    assert!(mode(KEYS) == 0o700 && keys.len() == 6 && keys.keys().all(|name| mode(name) == 0o600));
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
fn a_changed_column_or_level_is_a_further_release() {
    let folder = Folder::example();
    let warnings =
        |options: &str| folder.quick_fit(&format!("--quiet --noise-keys keys {options}")).done().err;
    assert_eq!(warnings("--noise 0.5"), "");
    folder.edit("csf.csv", |rows| rows[1..].reverse());
    assert_eq!(warnings("--noise 0.5 --seed 9 --folds 3 --infer gfap --threads 6"), "");

    let changed = warnings("--noise 0.5 --noise mri=0.6");
    has(&changed, &["warning: party 'mri'", "further release"]);
    assert_eq!(changed.lines().count(), 1);
    folder.edit("csf.csv", |rows| {
        *rows[1].last_mut().unwrap() = if rows[1].last().unwrap() == "no" { "yes" } else { "no" }.into()
    });
    has(&warnings("--noise 0.5"), &["warning: party 'csf'", "further release"]);
    has(&folder.text("out/summary.json"), &["further release"]);
    assert_eq!(warnings("--noise 0.5"), "");
}

#[test]
fn a_fit_that_breaks_off_has_released_too() {
    let folder = Folder::example();
    let indefinite = "--response cognition --estimator discom --alpha1 1 --alpha2 1 --lambda 0.1 --out out";
    folder.alb(&format!("fit {FILES} {indefinite} --noise 3 --noise-keys keys")).refused(&["indefinite"]);
    assert_eq!(
        folder.quick_fit("--noise 1 --noise-keys keys").done().err.matches("further release").count(),
        3
    );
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
