//! Logistic and Cox models against glmnet, glm and coxph.

use super::{PooledFits, alb, fit, folder, json};
use serde::Deserialize;
use std::collections::BTreeMap;

const FAMILIES: [(&str, &str); 2] = [("binomial", ""), ("cox", "--event event")];

fn matches_glmnet((family, flags): (&str, &str)) {
    let study = format!("{family}-blocks");
    let PooledFits { fits } = json(&folder(&study).join("mean-fill.json"));
    assert!(!fits.is_empty());
    for pooled in fits {
        pooled.assert_found(&study, &format!("{flags} --estimator mean-fill"), 1e-5);
    }
}

#[test]
fn logistic_mean_fill_matches_glmnet() {
    matches_glmnet(FAMILIES[0]);
}

#[test]
fn cox_mean_fill_matches_glmnet() {
    matches_glmnet(FAMILIES[1]);
}

#[derive(Deserialize)]
struct Likelihood {
    estimate: f64,
    std_error: f64,
}

#[test]
fn intervals_on_complete_data_match_glm_and_coxph() {
    for (family, flags) in FAMILIES {
        let study = format!("{family}-complete");
        let features: BTreeMap<String, Likelihood> = json(&folder(&study).join("likelihood.json"));
        let (_, rows) = fit(&study, &format!("{flags} --infer all"));
        assert!(rows.keys().eq(features.keys()));
        for (name, expected) in &features {
            let distance = (rows[name].estimate.unwrap() - expected.estimate).abs() / expected.std_error;
            assert!(distance < 0.15, "{family} {name}: the estimate is {distance} standard errors away");
            let ratio = rows[name].std_error.unwrap() / expected.std_error;
            assert!((ratio - 1.0).abs() < 0.12, "{family} {name}: the standard error is {ratio} times R's");
        }
    }
}

#[test]
fn probabilities_match_glm_and_survfit() {
    // The saved baseline hazard is linear between its points, where survfit's has a step at each time.
    for ((family, flags), (times, first, tolerance)) in
        FAMILIES.into_iter().zip([("", 1, 1e-4), ("--at 10,40", 3, 0.02)])
    {
        let (study, place) = (format!("{family}-complete"), tempfile::tempdir().unwrap());
        alb(
            place.path(),
            "fit",
            &study,
            &format!("{flags} --response y --estimator mean-fill --lambda 0 --out out"),
        );
        alb(place.path(), "predict out", &study, &format!("{times} --out predictions.csv"));
        let rows = csv::Reader::from_path(place.path().join("predictions.csv")).unwrap().into_records();
        let rows: BTreeMap<_, _> = rows.map(Result::unwrap).map(|row| (row[0].to_owned(), row)).collect();
        let expected: BTreeMap<String, Vec<f64>> = json(&folder(&study).join("predictions.json"));
        assert!(!expected.is_empty());
        for (id, expected) in expected {
            for (column, expected) in (first..).zip(expected) {
                let found: f64 = rows[&id][column].parse().unwrap();
                assert!((found - expected).abs() < tolerance, "{family} {id}: {found}, not {expected}");
            }
        }
    }
}
