//! The record of what left a site, against what did.

use crate::cli::has;
use crate::insider::Insider;
use crate::support::{CHECK, FIT, Lab, PREDICT, QUICK, done};
use serde_json::Value;

fn sent(record: &Value) -> impl Iterator<Item = &Value> {
    record["sent"].as_array().unwrap().iter()
}

fn of_kind<'a>(record: &'a Value, kind: &str) -> &'a Value {
    sent(record).find(|sent| sent["kind"] == kind).unwrap()
}

#[test]
fn the_record_has_every_byte_that_left_and_a_check_foretells_it() {
    let lab = Lab::example("csf mri");
    let insider = Insider::watching(&lab, "", "response = 'cognition'\ninfer = 'all'");
    let run = |line: &str| {
        let line = line.replace("--noise 0", "--noise 0.5");
        let ran = done(lab.each(|site| insider.start(&lab, site, &line))).swap_remove(0);
        let (messages, (text, record)) = (insider.messages("csf"), lab.record("csf"));
        let total =
            |field: &str| sent(&record).map(|sent| sent[field].as_u64().unwrap() as usize).sum::<usize>();
        assert_eq!(total("messages"), messages.len());
        assert_eq!(total("bytes"), messages.iter().map(|(_, bytes)| bytes.len()).sum::<usize>());
        assert!(sent(&record).all(|sent| sent["to"] == "mri") && record["noise"] == 0.5);
        has(
            &text,
            &["Outcome: done.", "Noise: 0.5", "To site 'mri', which brought 400 IDs", &lab.keys["mri"]],
        );
        has(&ran.err, &["records what left this site"]);
        (ran.out, record)
    };
    let (shown, check) = run(CHECK);
    assert!(sent(&check).all(|sent| sent["has_values"] == false) && check["columns"] == Value::Array(vec![]));

    let (_, fit) = run(FIT);
    let (forecast, _) = shown.split_once("The kinds:").unwrap();
    let foretold =
        forecast.split_once("to the matching:\n").unwrap().1.lines().filter(|line| !line.is_empty());
    let mut foretold: Vec<_> = foretold.map(|line| line.trim().split("  ").next().unwrap()).collect();
    let mut kinds: Vec<_> = sent(&fit).map(|sent| sent["kind"].as_str().unwrap()).collect();
    // Not every fit sends these, and a check lists all that one may.
    kinds.push("selection scores");
    foretold.sort();
    kinds.sort();
    kinds.dedup();
    assert_eq!(foretold, kinds);

    let shared = &lab.folder.json("csf/out/summary.json")["parties"][0]["overlaps"][1];
    assert_eq!(&of_kind(&fit, "influences")["individuals"], shared);
    assert_eq!(&of_kind(&fit, "responses")["individuals"], shared);
    assert_eq!(of_kind(&lab.record("mri").1, "responses")["individuals"], 0);
    assert_eq!(of_kind(&fit, "blinded IDs")["individuals"], 400);
    let features = lab.folder.rows("csf/out/coefficients.csv");
    for feature in features[1..].iter().map(|row| row[1].as_str()) {
        assert!(fit["columns"].as_array().unwrap().contains(&feature.into()) && forecast.contains(feature));
    }

    let (_, predict) = run(PREDICT);
    assert_eq!(&of_kind(&predict, "predictor")["individuals"], shared);
    let terms = lab.folder.json("csf/out/model/csf.json")["part"]["terms"].as_array().unwrap().len();
    assert!(terms > 0 && predict["columns"].as_array().unwrap().len() == terms);
    assert_eq!(lab.folder.snapshot("csf/identity/records").len(), 6);
}

#[test]
fn a_site_that_cannot_keep_a_record_does_not_start() {
    let lab = Lab::example("csf mri");
    lab.direct("", QUICK);
    lab.start("csf", &format!("{FIT} --records data.csv/records"))
        .end()
        .refused(&["--records: cannot write to"]);
}
