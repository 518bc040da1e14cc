//! Joint tests against R's `anova`, and adjustment against glmnet's `penalty.factor`.

use super::{PooledFit, alb, folder, json};
use alb_core::JointTest;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Anova {
    df: f64,
    p_value: f64,
}

#[derive(Deserialize)]
struct Row {
    group: String,
    statistic: f64,
    df: f64,
    p_value: f64,
}

#[test]
fn joint_tests_on_complete_data_match_anova() {
    // The tests are robust ones, and R's compare likelihoods. Estimates are held to this many standard errors too.
    const DISTANCE: f64 = 0.25;
    for (family, flags) in [("gaussian", ""), ("binomial", ""), ("cox", "--event event")] {
        let (study, place) = (format!("{family}-groups"), tempfile::tempdir().unwrap());
        let expected: BTreeMap<String, Anova> = json(&folder(&study).join("anova.json"));
        let tests: String = expected.keys().map(|group| format!(" --test {group}")).collect();
        alb(place.path(), "fit", &study, &format!("--response y {flags} {tests} --out out"));
        let rows = csv::Reader::from_path(place.path().join("out/tests.csv")).unwrap().into_deserialize();
        let rows: Vec<Row> = rows.map(Result::unwrap).collect();
        assert!(rows.iter().map(|row| &row.group).eq(expected.keys()));
        for (Row { group, statistic, df, p_value }, expected) in rows.into_iter().zip(expected.values()) {
            let moved =
                |by: f64| JointTest { statistic: (statistic.sqrt() + by).max(0.0).powi(2), df }.p_value();
            assert_eq!(df, expected.df, "{family} {group}");
            let range = moved(DISTANCE)..moved(-DISTANCE);
            assert!(
                range.contains(&p_value) && range.contains(&expected.p_value),
                "{family} {group}: p is {p_value}, not {}",
                expected.p_value
            );
        }
    }
}

#[test]
fn adjusted_fits_match_glmnet() {
    #[derive(Deserialize)]
    struct Adjusted {
        adjust: String,
        #[serde(flatten)]
        fit: PooledFit,
    }
    for (study, flags) in [("no-complete-case", ""), ("binomial-blocks", ""), ("cox-blocks", "--event event")]
    {
        let Adjusted { adjust, fit } = json(&folder(study).join("adjusted.json"));
        fit.assert_found(study, &format!("{flags} --estimator mean-fill --adjust {adjust}"), 1e-5);
    }
}
