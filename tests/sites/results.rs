//! Sites get the results of threads, however they meet.

use crate::cli::{self, Folder, column, fixture, has};
use crate::network;
use crate::support::{FIT, Lab, OWN, PREDICT, QUICK, done, free_address};
use std::fs;

const ALL: &str = "publish = 'all'";

/// Fits directly, through the relay, and through a proxy before the relay.
fn same_on_every_way(lab: &Lab, fit: &str, flags: &str) {
    lab.on_threads(flags);
    lab.direct(ALL, fit);
    done(lab.all(FIT));
    lab.has_results_of_threads();

    let (_relay, address) = lab.relay();
    lab.relayed(&address, ALL, fit);
    done(lab.all(FIT));
    lab.has_results_of_threads();

    // Nothing listens there, so only the proxy leads to the relay.
    let unreachable = free_address();
    lab.relayed(&unreachable, ALL, fit);
    let (proxy, requests) = network::proxy(&address);
    let url = format!("http://site:secret@{}", proxy.address);
    done(lab.each(|site| lab.start_with(site, FIT, &[("https_proxy", &url)])));
    lab.has_results_of_threads();
    assert_eq!(requests.lock().unwrap()[0], format!("CONNECT {unreachable} HTTP/1.1"));
}

#[test]
fn two_sites() {
    let lab = Lab::example("csf mri");
    same_on_every_way(&lab, "response = 'cognition'\ninfer = 'all'", "--response cognition --infer all");
}

#[test]
fn three_sites() {
    let lab = Lab::example("csf mri pet");
    let fit =
        "response = 'cognition'\ninfer = ['all']\nfolds = 4\nseed = 7\nloose_ids = true\nconfidence = 0.9";
    same_on_every_way(
        &lab,
        fit,
        "--response cognition --infer all --folds 4 --seed 7 --loose-ids --confidence 0.9",
    );
}

#[test]
fn eight_sites() {
    let folder = Folder::example();
    let made = folder
        .alb("simulate factor --parties 8 --rows 300 --features 32 --missing-blocks 0.2 --out made")
        .done();
    let files = made.out.lines().filter_map(|path| path.strip_prefix("made/")?.strip_suffix(".csv"));
    let sites: Vec<_> = files.filter(|name| !name.contains('/')).map(String::from).collect();
    assert_eq!(sites.len(), 8);
    for site in &sites {
        fs::rename(folder.path(&format!("made/{site}.csv")), folder.path(&format!("{site}.csv"))).unwrap();
    }
    let fit = "response = 'y'\nestimator = 'mean-fill'\ninfer = 'all'";
    same_on_every_way(&Lab::of(folder, sites), fit, "--response y --estimator mean-fill --infer all");
}

#[test]
fn through_a_proxy_and_a_tls_front_whose_certificate_is_checked() {
    let lab = Lab::example("csf mri");
    lab.on_threads(cli::QUICK);
    let (_relay, address) = lab.relay();
    let front = network::front(&address);
    let (proxy, requests) = network::proxy(&front.address);
    lab.write_study(&format!("relay = 'wss://{}/alb'\n{ALL}", front.address), QUICK, |_| None);
    lab.start("csf", FIT).end().refused(&["TLS with the relay", "certificate", "SSL_CERT_FILE"]);

    let authority = fixture("front/authority.pem");
    let trust = [("SSL_CERT_FILE", authority.to_str().unwrap())];
    let through = |password: &str| format!("{FIT} --proxy http://site:{password}@{}", proxy.address);
    drop(lab.start_with("csf", &through("wrong"), &trust).says("proxy authorization required"));
    done(lab.each(|site| lab.start_with(site, &through("secret"), &trust)));
    assert!(!lab.folder.snapshot("csf/out").values().any(|text| text.contains("site:secret")));
    lab.has_results_of_threads();
    assert!(requests.lock().unwrap().len() >= 2);
}

#[test]
fn sites_start_in_any_order_and_say_whom_they_wait_for() {
    let lab = Lab::example("csf mri pet");
    lab.on_threads(cli::QUICK);
    let (relay, mri) = (free_address(), free_address());
    lab.write_study(&format!("relay = 'ws://{relay}'\n{ALL}"), QUICK, |site| {
        (site == "mri").then(|| mri.clone())
    });
    let pet = lab.start("pet", FIT).says("waiting for 'csf', 'mri' (cannot reach");
    let mri = lab.start("mri", FIT).says("waiting for 'csf'\n");
    let csf = lab.start("csf", FIT).says(&format!("waiting for 'pet' (cannot reach {relay}"));
    let _relay = lab.start(".", &format!("relay --listen {relay} --study study.toml"));
    done(vec![csf.end(), mri.end(), pet.end()]);
    lab.has_results_of_threads();
}

#[test]
fn responses_may_be_at_a_site_without_features_or_on_rows_without_them() {
    let lab = Lab::example("csf mri pet");
    lab.edit("csf", |rows| {
        let response = column(rows, "cognition");
        rows.iter_mut().for_each(|row| *row = vec![row[0].clone(), row[response].clone()]);
    });
    lab.edit("mri", |rows| {
        let response = column(rows, "cognition");
        for row in rows.iter_mut().skip(1).step_by(5) {
            (1..row.len()).filter(|&cell| cell != response).for_each(|cell| row[cell].clear());
        }
    });
    lab.on_threads("--response cognition --infer all");
    lab.direct(ALL, "response = 'cognition'\ninfer = 'all'");
    done(lab.all(FIT));
    predicts_as_threads_do(&lab, &format!("{PREDICT} --interval"), "--interval");
    let performance =
        |folder: &str| lab.folder.json(&format!("{folder}/summary.json"))["performance"].clone();
    assert!(performance("threads").is_object() && performance("mri/out") == performance("threads"));
    lab.has_results_of_threads();
}

/// Asserts that each site gets the rows of threads for its own individuals, and no others.
fn predicts_as_threads_do(lab: &Lab, line: &str, flags: &str) {
    lab.folder.alb(&format!("predict threads {} {flags} --out all.csv", lab.files())).done();
    done(lab.all(line));
    let all = lab.folder.rows("all.csv");
    for site in lab.sites() {
        let own = lab.folder.rows(&format!("{site}.csv"));
        let is_own = |row: &&Vec<String>| own.iter().skip(1).any(|other| other[0] == row[0]);
        let expected: Vec<_> = all[..1].iter().chain(all[1..].iter().filter(is_own)).cloned().collect();
        assert!(expected.len() == own.len() && expected.len() < all.len());
        assert_eq!(lab.folder.rows(&format!("{site}/predictions.csv")), expected);
    }
}

#[test]
fn each_owner_has_its_own_noise_in_fit_and_prediction() {
    let lab = Lab::example("csf mri pet");
    let flags = "--response cognition --infer all --noise csf=0.5 --noise mri=0.25 --noise-keys keys";
    lab.on_threads(flags);
    lab.direct(ALL, "response = 'cognition'\ninfer = 'all'");
    let noise = |site: &str| ["0.5", "0.25", "0"][lab.sites().position(|other| other == site).unwrap()];
    let fit = |site: &str| {
        format!("site fit data.csv {OWN} --noise {} --noise-keys ../keys --out out", noise(site))
    };
    done(lab.each(|site| lab.start(site, &fit(site))));
    predicts_as_threads_do(&lab, &format!("{PREDICT} --noise-keys ../keys"), "--noise-keys keys");
    assert_eq!(lab.record("mri").1["noise"], 0.25);

    let more = PREDICT.replace("--noise 0", "--noise 1 --noise-keys ../keys");
    lab.start("csf", &more).end().refused(&["--noise is 1", "the noise of the fit, which was 0.5"]);
    lab.has_results_of_threads();
}

#[test]
fn by_default_a_site_gets_only_its_own_results_and_can_still_predict() {
    let mut lab = Lab::example("csf mri pet");
    lab.on_threads("--response cognition --infer all");
    lab.direct("", "response = 'cognition'\ninfer = 'all'");
    let ran = done(lab.all(FIT));
    let all = lab.folder.rows("threads/coefficients.csv");
    let unadjusted = |row: &Vec<String>| row[..column(&all, "p_holm")].to_vec();
    for (site, ran) in lab.sites().zip(ran) {
        let rows = lab.folder.rows(&format!("{site}/out/coefficients.csv"));
        let expected: Vec<_> = all.iter().filter(|row| row[0] == site).map(unadjusted).collect();
        assert_eq!(rows[1..].iter().map(unadjusted).collect::<Vec<_>>(), expected);

        let written =
            lab.folder.snapshot(&format!("{site}/out")).into_values().collect::<String>() + &ran.out;
        for other in all[1..].iter().filter(|row| row[0] != site && row[1].len() > 8) {
            assert!(!written.contains(&other[1]), "{site} knows of {}", other[1]);
        }
        has(
            &written,
            &["one site’s features only", "withheld", &format!("of {} coefficients", all.len() - 1)],
        );
        let part = lab.folder.json(&format!("{site}/out/model/{site}.json"));
        assert_eq!(part["part"]["common"]["fit"], lab.folder.json("csf/out/summary.json")["fit"]);
    }
    predicts_as_threads_do(&lab, PREDICT, "");

    lab.keys.remove("pet");
    lab.direct("", "");
    predicts_as_threads_do(&lab, PREDICT, "");
}

#[test]
fn owner_and_study_both_say_how_a_file_is_read() {
    let lab = Lab::example("csf mri");
    let last = |site: &str| lab.folder.rows(&format!("{site}.csv"))[0].last().unwrap().clone();
    let (of_csf, of_mri) = (last("csf"), last("mri"));
    lab.on_threads(&format!("{} --exclude csf:{of_csf},{of_mri}", cli::QUICK));
    lab.direct(ALL, &format!("{QUICK}\nexclude = ['csf:{of_csf}']"));
    let own = |site: &str| if site == "mri" { format!("{FIT} --exclude {of_mri}") } else { FIT.into() };
    done(lab.each(|site| lab.start(site, &own(site))));
    lab.has_results_of_threads();
}

#[test]
fn matching_holds_over_many_batches_of_unequal_sites() {
    let folder = Folder::example();
    for (site, ids) in [("big", 0..21_000), ("small", 20_500..21_300)] {
        let row = |id: u32| {
            let wave = |rate: f64| (f64::from(id) * rate).sin();
            vec![
                format!("p{id}"),
                (wave(0.7) + wave(1.9)).to_string(),
                wave(site.len() as f64 * 0.6 - 1.1).to_string(),
            ]
        };
        let rows = [vec!["id".into(), "cognition".into(), site.into()]].into_iter().chain(ids.map(row));
        folder.write_rows(&format!("{site}.csv"), &rows.collect::<Vec<_>>());
    }
    let lab = Lab::of(folder, vec!["big".into(), "small".into()]);
    lab.on_threads(cli::QUICK);
    lab.direct(ALL, QUICK);
    done(lab.all(FIT));
    assert_eq!(lab.folder.json("small/out/summary.json")["parties"][1]["overlaps"][0], 500);
    lab.has_results_of_threads();
}

#[test]
fn a_plan_gets_the_answers_of_threads() {
    let plan = "exclude = 'cognition'\nadjust = ['apoe4', 'scanner']\ninfer = ['scanner', 'abeta*']\n\
                test = ['scanner', 'csf', ['gfap', 'cuneus_mm']]\nreference = 'scanner=C'";
    let flags = "--exclude cognition --adjust apoe4,scanner --infer scanner,abeta* --test scanner --test csf \
                 --test gfap,cuneus_mm --reference scanner=C";
    let lab = Lab::of(Folder::with_outcomes(), ["csf", "mri", "onset"].map(String::from).into());
    lab.on_threads(&format!("--response years --event diagnosed {flags}"));
    for publish in ["", ALL] {
        lab.direct(publish, &format!("response = 'years'\nevent = 'diagnosed'\n{plan}"));
        done(lab.all(FIT));
        for site in lab.sites() {
            assert_eq!(
                lab.folder.text(&format!("{site}/out/tests.csv")),
                lab.folder.text("threads/tests.csv")
            );
        }
        let elsewhere = lab.folder.snapshot("csf/out").into_values().collect::<String>();
        assert_eq!(elsewhere.contains("scanner=A"), publish == ALL);
    }
    lab.has_results_of_threads();

    lab.change_study("csf", "'csf', ['gfap', ", "['csf', 'gfap'], [");
    lab.all(FIT)[0].refused(&["fit.test"]);
}

#[test]
fn logistic_and_cox_models_with_a_site_that_has_only_responses() {
    for (holder, fit, flags) in [
        ("diagnosis", "response = 'dementia'", "--response dementia"),
        ("onset", "response = 'years'\nevent = 'diagnosed'", "--response years --event diagnosed"),
    ] {
        let lab = Lab::of(Folder::with_outcomes(), ["csf", holder, "mri"].map(String::from).into());
        lab.on_threads(&format!("{flags} --exclude cognition --infer gfap"));
        lab.direct(ALL, &format!("{fit}\nexclude = 'cognition'\ninfer = 'gfap'"));
        done(lab.all(FIT));
        lab.has_results_of_threads();
        assert_eq!(lab.record(holder).0.contains("event times"), holder == "onset");

        let noisy = FIT.replace("--noise 0", "--noise 0.5");
        lab.start(holder, &noisy).end().refused(&["--exact-events"]);
        assert!(lab.record(holder).1["sent"].as_array().unwrap().is_empty());
    }
}
