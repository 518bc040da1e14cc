//! A fault at any rank ends the whole job, soon, with one message.

use crate::support::*;
use alb::runner::Runner;
use std::{
    fs::{self, File},
    io::Write,
    process::Command,
    thread,
    time::{Duration, Instant},
};

const TIMEOUT: Duration = Duration::from_secs(2);
const GRACE: Duration = Duration::from_secs(5);

/// Starts a fit in which `pet.csv` is a pipe. It returns once rank 2 is reading, and so all ranks are at work.
fn held_up<'a>(folder: &'a Folder, options: &str) -> (Job<'a>, File) {
    fs::rename(folder.path("pet.csv"), folder.path("pet.saved")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("pet.csv")).status().unwrap().success());
    let job = folder.start(&same(3, &format!("fit {FILES} {QUICK} {options}")));
    let pipe = folder.path("pet.csv");
    let opening = thread::spawn(move || File::options().write(true).open(pipe).unwrap());
    wait_for("rank 2 to open its file", || opening.is_finished().then_some(()));
    (job, opening.join().unwrap())
}

#[test]
fn a_wrong_number_of_ranks_is_refused_with_the_right_one() {
    let folder = Folder::example();
    for ranks in [2, 4] {
        folder.mpirun(ranks, &format!("fit {FILES} {QUICK}")).failed(2, &["mpirun -n 3"]);
    }
}

#[test]
fn bad_input_gives_one_message() {
    let folder = Folder::example();
    let (line, pet) = (format!("fit {FILES} {QUICK}"), folder.text("pet.csv"));
    for (text, pieces) in [
        (pet.replace("SIM0002", "SIM0001"), ["pet.csv", "SIM0001"]),
        (pet.replace("SIM0002", "sim0002"), ["'pet'", "'sim0002'"]),
        (pet.replace("SIM0002,56.4", "SIM0002,1.5"), ["'pet'", "disagree"]),
    ] {
        folder.write("pet.csv", &text);
        folder.mpirun(3, &line).failed(2, &pieces);
    }
    folder.write("pet.csv", &pet);
    folder.mpirun(3, &format!("{line} --infer fdg_anglar")).failed(2, &["Did you mean 'fdg_angular'?"]);
    folder.mpirun(6, &format!("fit a.csv b.csv c.csv {QUICK}")).failed(2, &[".csv"]);
    assert!(!folder.path("out").exists());
}

#[test]
fn a_silent_rank_is_named() {
    for (rank, party) in [(0, "'csf'"), (1, "'mri'")] {
        let folder = Folder::example();
        let (job, _pipe) = held_up(&folder, "--timeout 2");
        assert!(signal("STOP", &job.process(rank).unwrap()));
        let stopped = Instant::now();
        job.end().failed(1, &[party, "silent"]);
        assert!(stopped.elapsed() < TIMEOUT + GRACE);
    }
}

#[test]
fn a_rank_that_never_starts_is_not_waited_for() {
    let folder = Folder::example();
    let mut ranks = same(3, &format!("fit {FILES} {QUICK} --timeout 2"));
    ranks[1] = "exec sleep 100".into();
    let started = Instant::now();
    let ended = folder.start(&ranks).end();
    assert!(
        ended.status != Some(0) && ended.err.contains("MPI did not start on every rank"),
        "{}",
        ended.err
    );
    assert!(started.elapsed() < TIMEOUT + GRACE);
}

#[test]
fn a_killed_rank_ends_the_job_and_leaves_earlier_results() {
    for (rank, party) in [(0, "'csf'"), (2, "'pet'")] {
        let folder = Folder::example();
        folder.on_threads("fit ./csf.csv --response cognition --estimator mean-fill --lambda 1 --out ./out");
        let before = folder.text("out/coefficients.csv");
        let (job, _pipe) = held_up(&folder, "");
        assert!(signal("KILL", &job.process(rank).unwrap()));
        let killed = Instant::now();
        let ended = job.end();
        assert!(ended.status != Some(0) && killed.elapsed() < GRACE);
        assert_eq!(folder.text("out/coefficients.csv"), before);
        // MPICH's launcher kills the other ranks outright, before any can speak.
        if mpi::environment::library_version().unwrap().contains("Open MPI") {
            ended.said(&[party, "killed"]);
        }
    }
}

#[test]
fn a_busy_rank_is_not_taken_for_silent() {
    let folder = Folder::example();
    let (job, mut pipe) = held_up(&folder, "--timeout 2");
    thread::sleep(TIMEOUT * 5 / 2);
    pipe.write_all(folder.text("pet.saved").as_bytes()).unwrap();
    drop(pipe);
    job.end().done();
}

#[test]
fn ranks_that_differ_are_refused() {
    let folder = Folder::example();
    let line = format!("fit {FILES} {QUICK}");
    folder.write("copy/mri.csv", &folder.text("mri.csv").replace("SIM0001,68.7,7.17", "SIM0001,68.7,7.18"));
    for (ranks, odd, pieces) in [
        (3, format!("{line} --seed 2"), ["--seed differs", "'mri'"]),
        (3, format!("{line} --infer all"), ["--infer differs", "'mri'"]),
        (3, format!("check {FILES} {QUICK}"), ["the command differs", "'mri'"]),
        (3, format!("fit mri.csv csf.csv pet.csv {QUICK}"), ["the list of parties differs", "rank 1"]),
        (6, line.replace("mri.csv", "copy/mri.csv"), ["different copies", "'mri'"]),
        (6, format!("{line} --noise 1 --noise-keys keys"), ["different noise levels", "'mri'"]),
    ] {
        let mut commands = same(ranks, &line);
        commands[1] = format!("alb_mpi {odd}");
        folder.start(&commands).end().failed(2, &pieces);
    }
}

#[test]
fn no_rank_replaces_a_file_unless_all_can() {
    let folder = Folder::example();
    folder.mpirun(3, &format!("fit {FILES} {QUICK}")).done();
    let saved = || {
        ["summary.json", "model/csf.json", "model/pet.json"].map(|file| folder.text(&format!("out/{file}")))
    };
    let before = saved();
    fs::create_dir(folder.path("out-pet")).unwrap();
    fs::rename(folder.path("pet.csv"), folder.path("pet.saved")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("pet.csv")).status().unwrap().success());
    let mut ranks = same(3, &format!("fit {FILES} {}", QUICK.replace("0.2", "0.3")));
    ranks[2] = ranks[2].replace("--out out", "--out out-pet");
    let job = folder.start(&ranks);
    // Rank 2 has found its folder writable by the time it opens its file. Then the folder goes bad.
    let mut pipe = File::options().write(true).open(folder.path("pet.csv")).unwrap();
    folder.write("out-pet/model", "in the way");
    pipe.write_all(folder.text("pet.saved").as_bytes()).unwrap();
    drop(pipe);
    job.end().failed(1, &["cannot write", "pet.json"]);
    assert_eq!(saved(), before);
    assert!(
        fs::read_dir(folder.path("out")).unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with('.'))
    );
}

/// Runs a job in which rank 1 is one of the two ignored tests below.
fn with_odd_rank(test: &str) -> Ended {
    let folder = Folder::example();
    let mut ranks = same(3, &format!("fit {FILES} {QUICK}"));
    ranks[1] = format!("exec \"$TESTS\" --ignored --nocapture --exact faults::{test}");
    folder.start(&ranks).end()
}

#[test]
fn a_panic_is_named() {
    with_odd_rank("rank_that_panics").failed(1, &["party 'mri' (rank 1) panicked at", "out of luck"]);
}

#[test]
fn another_version_is_refused() {
    with_odd_rank("rank_of_another_version").failed(2, &["the version of alb differs", "'mri'", "'0.0.1'"]);
}

#[test]
#[ignore = "a rank of a_panic_is_named"]
fn rank_that_panics() {
    if alb::cli::launched().is_some() {
        alb_mpi::run(TIMEOUT * 30, |cluster| {
            cluster.share(&["csf", "mri", "pet"].map(String::from))?;
            panic!("out of luck")
        });
    }
}

#[test]
#[ignore = "a rank of another_version_is_refused"]
fn rank_of_another_version() {
    if alb::cli::launched().is_some() {
        alb_mpi::run(TIMEOUT * 30, |cluster| {
            cluster.gather(vec![vec![("the version of alb".to_owned(), "0.0.1".to_owned())]])?;
            cluster.broadcast(None)
        });
    }
}
