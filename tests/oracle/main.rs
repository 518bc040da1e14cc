//! `alb fit` against results that other software computed on the pooled data: see fixtures/README.md.

mod events;
mod plan;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn folder(study: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/oracle").join(study)
}

fn json<T: DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[derive(Deserialize)]
struct Row {
    party: String,
    feature: String,
    coefficient: f64,
    estimate: Option<f64>,
    std_error: Option<f64>,
}

/// Runs a command in `place`, on a study's files.
fn alb(place: &Path, command: &str, study: &str, options: &str) {
    let files = fs::read_dir(folder(study)).unwrap().map(|entry| entry.unwrap().path());
    let run = Command::new(env!("CARGO_BIN_EXE_alb"))
        .current_dir(place)
        .args(command.split(' '))
        .args(files.filter(|path| path.extension().is_some_and(|extension| extension == "csv")))
        .args(options.split_whitespace())
        .output()
        .unwrap();
    assert!(run.status.success(), "{study} {options}: {}", String::from_utf8_lossy(&run.stderr));
}

/// The intercept, and the rows of coefficients.csv by `PARTY:FEATURE`.
fn fit(study: &str, options: &str) -> (f64, BTreeMap<String, Row>) {
    let out = tempfile::tempdir().unwrap();
    alb(out.path(), "fit", study, &format!("--response y --out . {options}"));
    let rows = csv::Reader::from_path(out.path().join("coefficients.csv")).unwrap().into_deserialize::<Row>();
    let summary: serde_json::Value = json(&out.path().join("summary.json"));
    let named = rows.map(Result::unwrap).map(|row| (format!("{}:{}", row.party, row.feature), row));
    (summary["intercept"].as_f64().unwrap(), named.collect())
}

#[derive(Deserialize)]
struct PooledFits {
    fits: Vec<PooledFit>,
}

#[derive(Deserialize)]
struct PooledFit {
    lambda: f64,
    alpha1: Option<f64>,
    alpha2: Option<f64>,
    intercept: f64,
    coefficients: BTreeMap<String, f64>,
}

impl PooledFit {
    /// Asserts that `alb` finds these coefficients at this penalty.
    fn assert_found(&self, study: &str, options: &str, tolerance: f64) {
        let options = format!("{options} --tol 1e-9 --lambda {}", self.lambda);
        let (intercept, rows) = fit(study, &options);
        assert!(rows.keys().eq(self.coefficients.keys()), "{study}: the features differ");
        let pairs =
            self.coefficients.iter().map(|(name, &expected)| (&**name, rows[name].coefficient, expected));
        for (name, found, expected) in pairs.chain([("the intercept", intercept, self.intercept)]) {
            assert!(
                (found - expected).abs() < tolerance,
                "{study} {options}: {name} is {found}, not {expected}"
            );
        }
    }
}

fn matches_the_pooled_fit(estimator: &str, studies: &[&str]) {
    for study in studies {
        let PooledFits { fits } = json(&folder(study).join(format!("{estimator}.json")));
        assert!(!fits.is_empty());
        for pooled in fits {
            let mut options = format!("--estimator {estimator}");
            if let Some((alpha1, alpha2)) = pooled.alpha1.zip(pooled.alpha2) {
                options += &format!(" --alpha1 {alpha1} --alpha2 {alpha2}");
            }
            pooled.assert_found(study, &options, 1e-6);
        }
    }
}

const WITH_COMPLETE_CASES: [&str; 4] = ["missing-responses", "one-party", "wide", "six-parties"];
const WITHOUT_COMPLETE_CASES: [&str; 2] = ["no-complete-case", "empty-overlap"];

#[test]
fn discom_matches_the_dense_reference() {
    matches_the_pooled_fit("discom", &WITH_COMPLETE_CASES);
    matches_the_pooled_fit("discom", &WITHOUT_COMPLETE_CASES);
}

#[test]
fn mean_fill_matches_scikit_learn() {
    matches_the_pooled_fit("mean-fill", &WITH_COMPLETE_CASES);
    matches_the_pooled_fit("mean-fill", &WITHOUT_COMPLETE_CASES);
}

#[test]
fn complete_case_matches_scikit_learn() {
    matches_the_pooled_fit("complete-case", &WITH_COMPLETE_CASES);
}

#[derive(Deserialize)]
struct LeastSquares {
    features: BTreeMap<String, LeastSquaresRow>,
}

#[derive(Deserialize)]
struct LeastSquaresRow {
    estimate: f64,
    robust_error: f64,
    classical_error: f64,
}

#[test]
fn intervals_on_complete_data_match_least_squares_with_robust_errors() {
    let LeastSquares { features } = json(&folder("complete").join("least-squares.json"));
    let (_, rows) = fit("complete", "--infer all");
    let tells_them_apart = features.values().any(|row| row.robust_error > 1.2 * row.classical_error);
    assert!(tells_them_apart, "classical errors must not pass");
    for (name, expected) in &features {
        let (estimate, error) = (rows[name].estimate.unwrap(), rows[name].std_error.unwrap());
        let distance = (estimate - expected.estimate).abs() / expected.robust_error;
        assert!(distance < 0.25, "{name}: the estimate is {distance} standard errors from least squares");
        let ratio = error / expected.robust_error;
        assert!((ratio - 1.0).abs() < 0.05, "{name}: the standard error is {ratio} times the robust one");
    }
}
