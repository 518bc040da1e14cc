//! `--device`, over a socket and over a serial port.

use crate::support::{Board, has, study};
use alb::simulate::PartyDraw;
use std::{fs, os::unix::net::UnixListener, process::Command, thread};
use tempfile::TempDir;

const QUICK: &str = "--response y --estimator mean-fill --lambda 0.1 --adjust party1_004 --infer party2_001 --noise-keys keys";

/// The study's files, and a board that plays `party2` at the socket `line`.
fn bench() -> (TempDir, Vec<PartyDraw>) {
    let (folder, blocks) = (TempDir::new().unwrap(), study([6, 6, 6]));
    for PartyDraw { name, ids, features, values, response, .. } in &blocks {
        let mut text = format!("id,y,{}\n", features.join(","));
        for (row, id) in ids.iter().enumerate() {
            let cells: String =
                values[row..].iter().step_by(ids.len()).map(|value| format!(",{value:?}")).collect();
            text += &format!("{id},{:?}{cells}\n", response[row]);
        }
        fs::write(folder.path().join(format!("{name}.csv")), text).unwrap();
    }
    let (listener, block) = (UnixListener::bind(folder.path().join("line")).unwrap(), blocks[1].clone());
    thread::spawn(move || listener.incoming().flatten().for_each(|line| _ = Board::new(&block).serve(line)));
    (folder, blocks)
}

/// Runs `alb`, expects a status, and returns all that it printed.
#[track_caller]
fn alb(folder: &TempDir, status: i32, line: &str) -> String {
    let output =
        Command::new(env!("CARGO_BIN_EXE_alb")).current_dir(folder).args(line.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

fn coefficients(folder: &TempDir, out: &str) -> String {
    fs::read_to_string(folder.path().join(out).join("coefficients.csv")).unwrap()
}

#[test]
fn check_fit_and_predict_over_a_socket() {
    let (folder, _) = bench();
    let parties = "party1.csv party3.csv --device party2=line --noise 0";
    has(&alb(&folder, 0, &format!("check {parties} {QUICK}")), &["party2", "140"]);
    alb(&folder, 0, &format!("fit party1.csv party2.csv party3.csv {QUICK} --out files"));
    has(
        &alb(&folder, 0, &format!("fit {parties} {QUICK} --out out")),
        &["stays on the device", "its line carried"],
    );
    assert_eq!(coefficients(&folder, "out"), coefficients(&folder, "files"));
    has(&fs::read_to_string(folder.path().join("out/paper-table.csv")).unwrap(), &["party2,party2_001,,,"]);

    has(
        &alb(&folder, 0, "predict out party1.csv party3.csv --out without.csv"),
        &["No file was given for 'party2'"],
    );
    alb(&folder, 0, "predict files party1.csv party3.csv --out expected.csv");
    let [without, expected] =
        ["without.csv", "expected.csv"].map(|name| fs::read(folder.path().join(name)).unwrap());
    assert_eq!(without, expected);
    has(&alb(&folder, 2, "predict out party2.csv --out with.csv"), &["no model part for party 'party2'"]);
}

#[test]
fn the_hosts_noise_makes_no_key_and_no_choice_for_the_device() {
    let (folder, _) = bench();
    alb(&folder, 0, &format!("fit party1.csv party3.csv --device party2=line --noise 0.5 {QUICK} --out out"));
    let summary: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("out/summary.json")).unwrap()).unwrap();
    assert_eq!([0, 1, 2].map(|party| summary["parties"][party]["noise"].as_f64().unwrap()), [0.5, 0.0, 0.5]);
    assert!(
        folder.path().join("keys/party1.key").exists() && !folder.path().join("keys/party2.key").exists()
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_fit_over_a_serial_port() {
    use std::os::fd::AsRawFd;
    let (folder, blocks) = bench();
    let (mut own, port) = serial2::SerialPort::pair().unwrap();
    own.set_read_timeout(crate::support::TIMEOUT).unwrap();
    let path = fs::read_link(format!("/proc/self/fd/{}", port.as_raw_fd())).unwrap();
    let board = Board::new(&blocks[1]);
    thread::spawn(|| board.serve(own));
    let device = format!("--device party2={} --baud 1000000", path.display());
    alb(&folder, 0, &format!("fit party1.csv party3.csv {device} --noise 0 {QUICK} --out out"));
    alb(&folder, 0, &format!("fit party1.csv party2.csv party3.csv {QUICK} --out files"));
    assert_eq!(coefficients(&folder, "out"), coefficients(&folder, "files"));
}

#[test]
fn bad_usage_is_refused_and_writes_nothing() {
    let (folder, _) = bench();
    let before = fs::read(folder.path().join("party2.csv")).unwrap();
    for (options, problem) in [
        ("--device party2=line --response y", "choose a noise level for 'party1', 'party3'"),
        ("--device party2=line --noise party1=0 --response y", "choose a noise level for 'party3'"),
        ("--device party2=line --noise 0 --noise party2=0 --response y", "only its owner"),
        ("--device line --noise 0 --response y", "such as sensor=/dev/ttyACM0"),
        ("--device party1=line --noise 0 --response y", "both called 'party1'"),
        ("--device a=line --device b=line --noise 0 --response y", "both at line"),
        ("--device party2=nowhere --noise 0 --response y", "party 'party2': cannot open nowhere"),
        ("--device party2=party2.csv --noise 0 --response y", "as a serial port or a socket"),
        ("--device party2=line --noise 0 --response party1_000", "holds the response 'y'"),
        ("--device party2=line --noise 0 --response y --exclude party2_000", "--exclude cannot change"),
        ("--device party2=line --noise 0 --response y --infer party2_00", "Did you mean"),
        ("--device party2=line --noise 0 --response y --adjust party2", "--adjust cannot lift"),
        ("--device party2=line --noise 0 --response y --test party1", "cannot take part in a joint --test"),
    ] {
        has(&alb(&folder, 2, &format!("fit party1.csv party3.csv {options} --out out")), &[problem]);
    }
    assert!(!folder.path().join("out").exists());
    assert_eq!(fs::read(folder.path().join("party2.csv")).unwrap(), before);
}
