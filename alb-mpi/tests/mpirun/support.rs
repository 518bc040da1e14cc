//! A folder with a copy of the example, and jobs that run there.

use alb::{cli::Cli, runner::Threads};
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

pub const ALB_MPI: &str = env!("CARGO_BIN_EXE_alb-mpi");
pub const FILES: &str = "csf.csv mri.csv pet.csv";
pub const QUICK: &str = "--response cognition --estimator mean-fill --lambda 0.2 --out out";

/// Lets Open MPI run in a container, as root and with more ranks than cores. MPICH needs none of it.
const OPEN_MPI: [(&str, &str); 6] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
];

/// Tests take turns, so that one's ranks cannot starve another's into silence.
static TURN: Mutex<()> = Mutex::new(());

pub struct Folder {
    root: TempDir,
    _turn: MutexGuard<'static, ()>,
}

pub struct Job<'a> {
    folder: &'a Folder,
    launcher: Child,
}

pub struct Ended {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

/// Polls until `found` gives something.
pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(started.elapsed() < Duration::from_secs(120), "waited too long for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(name: &str, process: &str) -> bool {
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -s {name} {process}")]).stderr(Stdio::null()).status().unwrap().success()
}

impl Folder {
    pub fn example() -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = Self { root: TempDir::new().unwrap(), _turn: turn };
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/example");
        FILES
            .split(' ')
            .for_each(|file| folder.write(file, &fs::read_to_string(example.join(file)).unwrap()));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a command as `alb` does. A word that starts with `./` is a path in this folder.
    pub fn on_threads(&self, line: &str) {
        let word =
            |word: &str| word.strip_prefix("./").map_or(word.into(), |name| self.path(name).into_os_string());
        let words = ["alb", "--quiet"].into_iter().chain(line.split_whitespace()).map(word);
        Cli::new("alb", words).unwrap().run(&Threads::default()).unwrap();
    }

    /// Starts one rank for each shell command, in which `alb_mpi` is the program.
    pub fn start(&self, ranks: &[String]) -> Job<'_> {
        let mut launcher = Command::new("mpirun");
        for (rank, command) in ranks.iter().enumerate() {
            let script =
                format!("echo $$ > rank{rank}.pid\nalb_mpi() {{ exec \"$ALB_MPI\" \"$@\"; }}\n{command}\n");
            self.write(&format!("rank{rank}.sh"), &script);
            launcher.args((rank > 0).then_some(":")).args(["-n", "1", "sh", &format!("rank{rank}.sh")]);
        }
        launcher.current_dir(&self.root).envs(OPEN_MPI).env("ALB_MPI", ALB_MPI).stdin(Stdio::null());
        launcher.env("TESTS", std::env::current_exe().unwrap());
        launcher
            .stdout(File::create(self.path("stdout")).unwrap())
            .stderr(File::create(self.path("stderr")).unwrap());
        Job { folder: self, launcher: launcher.spawn().expect("mpirun is installed") }
    }

    pub fn mpirun(&self, ranks: usize, line: &str) -> Ended {
        self.start(&same(ranks, line)).end()
    }
}

/// The same arguments for every rank.
pub fn same(ranks: usize, line: &str) -> Vec<String> {
    vec![format!("alb_mpi {line}"); ranks]
}

impl Job<'_> {
    /// A rank's process ID, if it has started.
    pub fn process(&self, rank: usize) -> Option<String> {
        Some(fs::read_to_string(self.folder.path(&format!("rank{rank}.pid"))).ok()?.trim().into())
    }

    /// Waits for the launcher, and for every rank to be gone.
    pub fn end(mut self) -> Ended {
        let status = wait_for("the job's end", || self.launcher.try_wait().unwrap()).code();
        for (rank, process) in (0..).map_while(|rank| Some((rank, self.process(rank)?))) {
            // A process that has ended but was never waited for still takes signals.
            let ended = || {
                fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| stat.contains(") Z "))
            };
            wait_for("a rank's end", || (!signal("0", &process) || ended()).then_some(()));
            fs::remove_file(self.folder.path(&format!("rank{rank}.pid"))).unwrap();
        }
        Ended { status, out: self.folder.text("stdout"), err: self.folder.text("stderr") }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        if let Ok(None) = self.launcher.try_wait() {
            signal("TERM", &self.launcher.id().to_string());
            let _ = self.launcher.wait();
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn done(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self
    }

    /// Asserts this status, and one message of ours, with all of these pieces.
    #[track_caller]
    pub fn failed(&self, status: i32, pieces: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.err);
        self.said(pieces);
    }

    #[track_caller]
    pub fn said(&self, pieces: &[&str]) {
        let messages: Vec<_> = self.err.lines().filter(|line| line.starts_with("error: ")).collect();
        assert!(
            messages.len() == 1 && pieces.iter().all(|piece| messages[0].contains(piece)),
            "{}",
            self.err
        );
    }
}
