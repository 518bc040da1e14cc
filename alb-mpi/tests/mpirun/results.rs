//! Ranks give the bytes that threads give.

use crate::support::*;
use std::fs;

const HERE: &str = "./csf.csv ./mri.csv ./pet.csv";
const PLAN: &str = "--adjust apoe4,scanner --test pet --test gfap,scanner --reference scanner=C";
const SAVED: [&str; 5] =
    ["coefficients.csv", "paper-table.csv", "model/csf.json", "model/mri.json", "model/pet.json"];

#[track_caller]
fn assert_same_as_threads(folder: &Folder) {
    for file in SAVED {
        assert_eq!(folder.text(&format!("out/{file}")), folder.text(&format!("threads/{file}")), "{file}");
    }
    fs::remove_dir_all(folder.path("out")).unwrap();
}

#[test]
fn any_teams_and_any_order_give_the_bytes_of_threads() {
    let folder = Folder::example();
    let options = "--response cognition --infer all";
    folder.on_threads(&format!("fit {HERE} {options} --out ./threads"));
    for (ranks, files) in
        [(3, FILES), (3, FILES), (6, "pet.csv csf.csv mri.csv"), (9, "mri.csv pet.csv csf.csv")]
    {
        let ended = folder.mpirun(ranks, &format!("fit {files} {options} --out out")).done();
        assert_eq!(ended.out.matches("Fitted 'cognition'").count(), 1);
        assert!(folder.text("out/summary.json").contains(&format!("\"teams\": {}", ranks / 3)));
        assert_same_as_threads(&folder);

        let mri = folder.text("mri.csv");
        let mut lines: Vec<_> = mri.lines().collect();
        lines[1..].rotate_left(ranks);
        folder.write("mri.csv", &lines.join("\n"));
    }
}

#[test]
fn noise_and_responses_without_features_give_the_bytes_of_threads() {
    let folder = Folder::example();
    folder.write("csf.csv", &(folder.text("csf.csv") + "SIM0001,68.7,,,,,,,,,,,,,\n"));
    folder.write("mri.csv", &(folder.text("mri.csv") + "LATE,61.5,,,,,,,,,,,,,,,\n"));
    let options = "--response cognition --estimator discom --noise 0.25 --noise mri=0.5 --noise-keys ./keys";
    folder.mpirun(6, &format!("fit {FILES} {options} --out out")).done();
    assert!(folder.text("out/summary.json").contains("\"labelled\": 601"));
    folder.on_threads(&format!("fit {HERE} {options} --out ./threads"));
    assert_same_as_threads(&folder);
}

#[test]
fn each_rank_needs_only_its_own_folder() {
    let folder = Folder::example();
    let parties = ["csf", "mri", "pet"];
    for party in parties {
        folder.write(&format!("{party}/{party}.csv"), &folder.text(&format!("{party}.csv")));
    }
    let apart = |line: &dyn Fn(&str) -> String| {
        folder.start(&parties.map(|party| format!("cd {party}; alb_mpi {}", line(party)))).end().done()
    };
    let noise = |party: &str| if party == "mri" { "--noise 0.5 --noise-keys keys" } else { "" };
    apart(&|party| format!("fit {FILES} --response cognition --out out {}", noise(party)));
    for party in parties {
        let parts = fs::read_dir(folder.path(&format!("{party}/out/model"))).unwrap();
        assert_eq!(
            parts.map(|part| part.unwrap().file_name()).collect::<Vec<_>>(),
            [&*format!("{party}.json")]
        );
        assert_eq!(folder.path(&format!("{party}/out/summary.json")).exists(), party == "csf");
        assert_eq!(folder.path(&format!("{party}/keys")).exists(), party == "mri");
    }
    apart(&|_| format!("predict out {FILES} --interval --out predictions.csv --noise-keys keys"));

    folder.on_threads(&format!(
        "fit {HERE} --response cognition --out ./threads --noise mri=0.5 --noise-keys ./mri/keys"
    ));
    folder.on_threads(&format!(
        "predict ./threads {HERE} --interval --out ./predictions.csv --noise-keys ./mri/keys"
    ));
    assert_eq!(folder.text("csf/out/coefficients.csv"), folder.text("threads/coefficients.csv"));
    assert_eq!(folder.text("csf/predictions.csv"), folder.text("predictions.csv"));

    folder
        .mpirun(6, &format!("predict threads {FILES} --interval --out teams.csv --noise-keys mri/keys"))
        .done();
    assert_eq!(folder.text("teams.csv"), folder.text("predictions.csv"));
}

#[test]
fn one_rank_speaks() {
    let folder = Folder::example();
    assert_eq!(
        folder.mpirun(3, &format!("check {FILES} {QUICK}")).done().out.matches("Individuals: 600").count(),
        1
    );
    assert_eq!(folder.mpirun(3, "--help").done().out.matches("Exit status").count(), 1);
    folder.mpirun(3, "fit --bogus").failed(2, &["--bogus"]);
}

#[test]
fn jobs_that_race_into_one_folder_leave_one_fit() {
    let folder = Folder::example();
    let saved = || SAVED.map(|file| folder.text(&format!("out/{file}")));
    let on_threads = || {
        folder.on_threads(&format!(
            "fit {HERE} --response cognition --estimator mean-fill --lambda 1 --out ./out"
        ))
    };
    let ranks = same(3, &format!("fit {FILES} {QUICK}"));
    folder.start(&ranks).end().done();
    let of_ranks = saved();
    on_threads();
    let of_threads = saved();
    for _ in 0..4 {
        let job = folder.start(&ranks);
        // Its ranks hold the folder from the time that they have a hidden one there.
        let staged = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with(".alb-staged");
        let is_saving = || fs::read_dir(folder.path("out")).unwrap().flatten().any(staged);
        wait_for("the ranks to save", || (is_saving() || saved() == of_ranks).then_some(()));
        on_threads();
        job.end().done();
        assert!(saved() == of_threads && !is_saving());
    }
}

#[test]
fn logistic_and_cox_models_give_the_bytes_of_threads() {
    let folder = Folder::example();
    for (outcome, model) in [
        (include_str!("../../../fixtures/example/outcomes/diagnosis.csv"), "--response dementia"),
        (include_str!("../../../fixtures/example/outcomes/onset.csv"), "--response years --event diagnosed"),
    ] {
        folder.write("outcome.csv", outcome);
        let options = format!("{model} --exclude cognition --infer all {PLAN}");
        folder.on_threads(&format!("fit {HERE} ./outcome.csv {options} --out ./threads"));
        folder.mpirun(8, &format!("fit {FILES} outcome.csv {options} --out out")).done();
        assert_eq!(folder.text("out/tests.csv"), folder.text("threads/tests.csv"));
        assert_same_as_threads(&folder);
    }
}
