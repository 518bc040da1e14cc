//! `alb predict`.

use crate::support::*;

#[test]
fn everyone_gets_a_prediction_with_the_blocks_it_rests_on() {
    let folder = Folder::example();
    folder.alb(&format!("fit {FILES} --response cognition --out out")).done();
    folder.alb(&format!("predict out {FILES} --out all.csv")).done();
    let all = folder.rows("all.csv");
    assert_eq!((all.len(), all[0].join(",")), (601, "id,prediction,blocks".into()));
    assert_eq!([&all[1][0], &all[1][2]], ["SIM0001", "mri+pet"]);
    let scores = folder.rows("mri.csv").split_off(1);
    let mean = scores.iter().map(|row| number(&row[1])).sum::<f64>() / scores.len() as f64;
    let predicted = |id: &str| number(&all.iter().find(|row| row[0] == id).unwrap()[1]);
    let squares = |guess: &dyn Fn(&str) -> f64| {
        scores.iter().map(|row| (number(&row[1]) - guess(&row[0])).powi(2)).sum::<f64>()
    };
    assert!(squares(&predicted) < 0.5 * squares(&|_| mean));

    // Without the response, with the columns in another order, and with one party's file absent.
    folder.edit("mri.csv", |rows| {
        drop_column(rows, "cognition");
        rows.iter_mut().for_each(|row| row[1..].reverse());
        rows.push([vec!["NEW".into()], vec![String::new(); rows[0].len() - 1]].concat());
    });
    has(
        &folder.alb("predict out pet.csv mri.csv --out some.csv").done().out,
        &["601", "No file was given for 'csf'"],
    );
    let some = folder.rows("some.csv");
    assert_eq!([&some[1][0], &some[1][2]], ["NEW", ""]);
    assert!((number(&some[1][1]) - mean).abs() < 1.0);
    let both = |rows: &Rows| rows.iter().filter(|row| row[2] == "mri+pet").cloned().collect::<Rows>();
    assert_eq!((both(&some).len(), both(&some)), (200, both(&all)));
}

#[test]
fn a_complete_individual_gets_the_intercept_and_the_coefficients() {
    let folder = Folder::example();
    folder
        .alb("fit mri.csv pet.csv --response cognition --estimator discom --exclude scanner --out out")
        .done();
    folder.alb("predict out mri.csv pet.csv --out p.csv").done();
    let mut expected = folder.json("out/summary.json")["intercept"].as_f64().unwrap();
    for row in &folder.rows("out/coefficients.csv")[1..] {
        let file = folder.rows(&format!("{}.csv", row[0]));
        expected += number(&row[2]) * number(&file[1][column(&file, &row[1])]);
    }
    assert!((number(&folder.rows("p.csv")[1][1]) - expected).abs() < 1e-9);
}

#[test]
fn the_id_column_of_the_fit_is_the_default() {
    let folder = Folder::example();
    folder.edit("pet.csv", |rows| rows.iter_mut().for_each(|row| row.reverse()));
    folder.quick_fit("--id participant").done();
    folder.alb("predict out pet.csv --out p.csv").done();
    assert_eq!(folder.rows("p.csv")[1][0], "SIM0001");
}

#[test]
fn a_new_category_is_counted_and_a_lacking_column_named() {
    let folder = Folder::example();
    folder.quick_fit("").done();
    folder.edit("csf.csv", |rows| *rows[1].last_mut().unwrap() = "maybe".into());
    folder.edit("mri.csv", |rows| drop_column(rows, "hippocampus_ml"));
    folder.alb("predict out mri.csv --out p.csv").refused(&["mri.csv", "hippocampus_ml"]);
    folder.alb("predict out csv.csv --out p.csv").refused(&["no party 'csv'", "Did you mean 'csf'?"]);

    let folder = Folder::example();
    folder.alb("fit mri.csv --response cognition --estimator mean-fill --lambda 0 --out out").done();
    folder.edit("mri.csv", |rows| *rows[1].last_mut().unwrap() = "Z".into());
    has(&folder.alb("predict out mri.csv --out p.csv").done().err, &["note: party 'mri'", "scanner"]);
}

#[test]
fn saved_models_still_predict_the_same() {
    let saved = fixture("model");
    for (model, flags) in [
        ("exact", ""),
        ("noisy", ""),
        ("recorded", ""),
        ("logistic", ""),
        ("cox", "--at 2,5"),
        ("assessed", "--interval"),
    ] {
        let folder = Folder::example().with_public_keys();
        let mut command = folder.alb_command(&format!("predict --out p.csv --noise-keys keys {flags}"));
        let files = FILES.split(' ').map(|file| saved.join("new").join(file));
        Ran::of(command.arg(saved.join(model)).args(files)).done();
        let expected = folder.rows(saved.join(model).join("predictions.csv").to_str().unwrap());
        assert_eq!(folder.rows("p.csv"), expected, "{model}");
    }
}
