//! Results appear whole or not at all, and nothing else is touched.

use crate::support::*;
use std::fs;

#[test]
fn an_unwritable_folder_is_reported_before_any_file_is_read() {
    let folder = Folder::example();
    folder.alb(&format!("fit absent.csv {QUICK} --out csf.csv/out")).refused(&["--out", "csf.csv/out"]);
    folder.alb("predict absent absent.csv --out csf.csv/p.csv").refused(&["--out"]);
}

#[test]
fn the_users_files_stay() {
    let folder = Folder::example();
    folder.quick_fit("").done();
    fs::copy(folder.path("out/model/pet.json"), folder.path("out/model/backup.json")).unwrap();
    let theirs = ["out/notes.txt", "out/model/weights.json"];
    theirs.iter().for_each(|name| fs::write(folder.path(name), "mine").unwrap());
    folder.alb(&format!("fit csf.csv mri.csv {QUICK} --out out")).done();
    theirs.iter().for_each(|name| assert_eq!(folder.text(name), "mine"));
    assert!(folder.path("out/model/backup.json").exists());
    assert!(!folder.path("out/model/pet.json").exists(), "the earlier fit's part would pass for current");

    for name in ["out/summary.json", "out/coefficients.csv", "out/model/mri.json"] {
        fs::write(folder.path(name), "mine").unwrap();
        let before = folder.snapshot("out");
        folder.quick_fit("").refused(&[name, "did not write"]);
        assert_eq!(folder.snapshot("out"), before);
        fs::remove_file(folder.path(name)).unwrap();
    }
    folder.alb("predict out csf.csv --out csf.csv").refused(&["csf.csv exists"]);
    fs::write(folder.path("reserved.csv"), "").unwrap();
    folder.alb("predict out csf.csv --out reserved.csv").done();
}

#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_leaves_earlier_results_intact() {
    let folder = Folder::example();
    folder.quick_fit("").done();
    let before = folder.snapshot("out");
    let line = format!("fit {FILES} {QUICK} --infer all --out out");
    // Past this limit on a file's size a write fails, and unless the signal is ignored it kills.
    folder.alb_after("trap '' XFSZ; ulimit -f 4", &line).failed(1, &["cannot write out/"]);
    assert_eq!(folder.snapshot("out"), before);

    assert_eq!(folder.alb_after("ulimit -c 0; ulimit -f 4", &line).status, None);
    let mut after = folder.snapshot("out");
    after.retain(|name, _| !name.starts_with("out/.alb-"));
    assert_eq!(after, before);
    folder.quick_fit("").done();
    assert_eq!(folder.snapshot("out"), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_that_cannot_get_its_memory_says_so() {
    let folder = Folder::example();
    // One workspace alone is over the limit. If several only just fitted, any small allocation could fail.
    let files = ["a.csv", "b.csv"];
    let rows = (0..120_000).map(|row| format!("{row},{},{}\n", row % 13, row % 17));
    let text = "id,y,x\n".to_owned() + &rows.collect::<String>();
    files.iter().for_each(|file| fs::write(folder.path(file), &text).unwrap());
    let line = format!("fit {} --response y --threads 2 --folds 20 --out out", files.join(" "));
    folder.alb_after("ulimit -d 200000", &line).failed(1, &["not enough memory", "MB"]);
}

#[cfg(target_os = "linux")]
#[test]
fn under_any_limit_a_job_ends_or_says_that_it_needs_more() {
    let folder = Folder::example();
    let rows = (0..100_000).map(|row| format!("{row},{},{}\n", row % 13, row % 17));
    fs::write(folder.path("a.csv"), "id,y,x\n".to_owned() + &rows.collect::<String>()).unwrap();
    let under = |megabytes: usize| {
        let line = "fit a.csv --response y --estimator mean-fill --lambda 0.1 --out out";
        folder.alb_after(&format!("ulimit -d {}", 1000 * megabytes), line)
    };
    [4, 8, 16].into_iter().for_each(|megabytes| {
        let ran = under(megabytes);
        assert!(matches!(ran.status, Some(1 | 2)) && ran.err.contains("memory"), "{megabytes}: {}", ran.err);
    });
    under(60).done();
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_cannot_start_is_an_error() {
    // Stacks of 1 GB leave room for the threads that read, but not for those of eight teams.
    let line = format!("fit {FILES} {QUICK} --threads 24 --out out");
    let prelude = "export RUST_MIN_STACK=1000000000 RAYON_NUM_THREADS=1; ulimit -v 12000000";
    Folder::example().alb_after(prelude, &line).failed(1, &["cannot start a thread"]);
}

#[test]
fn damaged_and_mixed_model_parts_are_refused() {
    let folder = Folder::example();
    folder.quick_fit("").done();
    folder
        .alb(&format!("fit {FILES} --response cognition --estimator mean-fill --lambda 0.3 --out other"))
        .done();
    let part = folder.text("out/model/mri.json");
    for (text, cause) in [
        (part[..part.len() / 2].to_owned(), "damaged"),
        (String::new(), "damaged"),
        (part.replacen("\"scale\":", "\"scale\":-", 1), "checksum"),
        (part.replacen("\"version\":3", "\"version\":4", 1), "format 4"),
        (folder.text("out/model/pet.json"), "part of party 'pet'"),
        (folder.text("other/model/mri.json"), "different fits"),
    ] {
        fs::write(folder.path("out/model/mri.json"), text).unwrap();
        folder.alb(&format!("predict out {FILES} --out p.csv")).refused(&["mri", cause]);
    }
    fs::remove_file(folder.path("out/model/mri.json")).unwrap();
    folder.alb(&format!("predict out {FILES} --out p.csv")).refused(&["no model part for party 'mri'"]);
    assert!(!folder.path("p.csv").exists());
}

#[test]
fn no_changed_byte_makes_another_model() {
    let bytes = fs::read(fixture("model/exact/model/csf.json")).unwrap();
    let part = alb::Part::from_bytes(&bytes).unwrap();
    for index in (0..bytes.len()).step_by(7) {
        let mut damaged = bytes.clone();
        damaged[index] ^= 1 << (index % 8);
        assert!(alb::Part::from_bytes(&damaged).ok().is_none_or(|read| read == part), "byte {index}");
    }
}
