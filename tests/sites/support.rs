//! A study whose sites each have a folder, with `data.csv`, `identity` and `study.toml`.

use crate::cli::{Folder, Ran, Rows};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    net::TcpListener,
    path::PathBuf,
    process::{Child, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

/// Far longer than anything here takes on a loaded machine. It only keeps a test from hanging.
const PATIENCE: Duration = Duration::from_secs(240);

/// A fit without tuning, as a study file and as flags have it.
pub const QUICK: &str = "response = 'cognition'\nestimator = 'mean-fill'\nlambda = 0.2";
pub const OWN: &str = "--study study.toml --identity identity";
pub const FIT: &str = "site fit data.csv --study study.toml --identity identity --noise 0 --out out";
pub const CHECK: &str = "site check data.csv --study study.toml --identity identity --noise 0";
pub const PREDICT: &str =
    "site predict out data.csv --study study.toml --identity identity --noise 0 --out predictions.csv";

pub struct Lab {
    pub folder: Folder,
    /// By site.
    pub keys: BTreeMap<String, String>,
}

/// It is killed when this is dropped.
pub struct Process {
    pub child: Child,
    out: PathBuf,
    err: PathBuf,
}

pub fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(10));
    }
}

/// An address for a site to listen at. It is below the ports that the system hands out, so it stays free.
pub fn free_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = |_| {
        let offset = std::process::id().wrapping_mul(211).wrapping_add(TAKEN.fetch_add(1, Ordering::Relaxed));
        format!("127.0.0.1:{}", 11_000 + offset % 20_000)
    };
    (0..100).map(next).find(|address| TcpListener::bind(address).is_ok()).unwrap()
}

impl Lab {
    /// Some of the example's parties.
    pub fn example(sites: &str) -> Self {
        Self::of(Folder::example(), sites.split(' ').map(String::from).collect())
    }

    /// Makes a site of each `NAME.csv` in the folder.
    pub fn of(folder: Folder, sites: Vec<String>) -> Self {
        let set_up = |site: String| {
            folder.write_rows(&format!("{site}/data.csv"), &folder.rows(&format!("{site}.csv")));
            let key = folder.alb(&format!("site key {site}/identity")).done().out;
            (site, key.trim().to_owned())
        };
        Self { keys: sites.into_iter().map(set_up).collect(), folder }
    }

    pub fn sites(&self) -> impl Iterator<Item = &str> {
        self.keys.keys().map(String::as_str)
    }

    /// Changes a party's file, for threads and at its site.
    pub fn edit(&self, site: &str, change: impl Fn(&mut Rows)) {
        self.folder.edit(&format!("{site}.csv"), &change);
        self.folder.edit(&format!("{site}/data.csv"), &change);
    }

    /// Gives every site, and the relay, a study file that begins with `head`.
    pub fn write_study(&self, head: &str, fit: &str, address: impl Fn(&str) -> Option<String>) {
        let entry = |(site, key): (&String, _)| {
            let address = address(site).map(|address| format!(", address = '{address}'"));
            format!("{site} = {{ key = '{key}'{} }}\n", address.unwrap_or_default())
        };
        let text =
            format!("{head}\n[fit]\n{fit}\n[sites]\n{}", self.keys.iter().map(entry).collect::<String>());
        for place in self.sites().chain(["."]) {
            fs::write(self.folder.path(place).join("study.toml"), &text).unwrap();
        }
    }

    pub fn change_study(&self, place: &str, from: &str, to: &str) {
        let name = format!("{place}/study.toml");
        let text = self.folder.text(&name);
        assert!(text.contains(from), "no {from} in {text}");
        fs::write(self.folder.path(&name), text.replace(from, to)).unwrap();
    }

    /// A study in which every site has an address.
    pub fn direct(&self, head: &str, fit: &str) {
        self.write_study(head, fit, |_| Some(free_address()));
    }

    /// Starts a relay, and returns its address.
    pub fn relay(&self) -> (Process, String) {
        self.write_study("", "", |_| None);
        let relay = self.start(".", "relay --listen 127.0.0.1:0 --study study.toml");
        let printed = || {
            Some(fs::read_to_string(&relay.out).ok()?.split_once("ws://")?.1.strip_suffix('\n')?.to_owned())
        };
        let address = eventually("the relay", printed);
        (relay, address)
    }

    /// A study whose sites meet at this address.
    pub fn relayed(&self, address: &str, head: &str, fit: &str) {
        self.write_study(&format!("relay = 'ws://{address}'\n{head}"), fit, |_| None);
    }

    pub fn start(&self, place: &str, line: &str) -> Process {
        self.start_with(place, line, &[])
    }

    pub fn start_with(&self, place: &str, line: &str, environment: &[(&str, &str)]) -> Process {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let [out, err] = ["out", "err"].map(|stream| self.folder.path(&format!("{number}.{stream}")));
        let mut command = self.folder.alb_command(line);
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.current_dir(self.folder.path(place)).envs(environment.iter().copied()).stdin(Stdio::null());
        command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap());
        Process { child: command.spawn().unwrap(), out, err }
    }

    /// Runs one command at all sites.
    pub fn all(&self, line: &str) -> Vec<Ran> {
        self.each(|site| self.start(site, line))
    }

    pub fn each(&self, start: impl Fn(&str) -> Process) -> Vec<Ran> {
        self.sites().map(start).collect::<Vec<_>>().into_iter().map(Process::end).collect()
    }

    /// Fits the same files on threads, into `threads`.
    pub fn on_threads(&self, flags: &str) {
        self.folder.alb(&format!("fit {} {flags} --threads 1 --out threads", self.files())).done();
    }

    pub fn files(&self) -> String {
        self.sites().map(|site| format!("{site}.csv ")).collect()
    }

    /// Asserts that every site has the published results of threads, and its own part of their model.
    #[track_caller]
    pub fn has_results_of_threads(&self) {
        for site in self.sites() {
            for file in ["coefficients.csv".into(), "paper-table.csv".into(), format!("model/{site}.json")] {
                let text = |folder: &str| self.folder.text(&format!("{folder}/{file}"));
                assert_eq!(text(&format!("{site}/out")), text("threads"), "{file} at {site}");
            }
            assert_eq!(self.folder.snapshot(&format!("{site}/out/model")).len(), 1);
            fs::remove_dir_all(self.folder.path(&format!("{site}/out"))).unwrap();
        }
    }

    /// A site's latest record, as text and as JSON.
    pub fn record(&self, site: &str) -> (String, serde_json::Value) {
        let files = self.folder.snapshot(&format!("{site}/identity/records"));
        let last = |ending| files.iter().rfind(|(name, _)| name.ends_with(ending)).unwrap().1;
        (last(".txt").clone(), serde_json::from_str(last(".json")).unwrap())
    }
}

#[track_caller]
pub fn done(all: Vec<Ran>) -> Vec<Ran> {
    all.into_iter().map(Ran::done).collect()
}

impl Process {
    /// Waits until it has said this on standard error.
    pub fn says(self, text: &str) -> Self {
        let mut process = self;
        eventually(text, || {
            let ended = process.child.try_wait().unwrap().is_some();
            let said = fs::read_to_string(&process.err).unwrap();
            assert!(said.contains(text) || !ended, "it ended without {text:?}:\n{said}");
            said.contains(text).then_some(())
        });
        process
    }

    pub fn end(mut self) -> Ran {
        let status = eventually("a process to end", || self.child.try_wait().unwrap()).code();
        Ran {
            status,
            out: fs::read_to_string(&self.out).unwrap(),
            err: fs::read_to_string(&self.err).unwrap(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
