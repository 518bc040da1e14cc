//! What a site shows while it runs, and after a check.

use super::layout;
use super::progress::{Meter, Work};
use super::voice::Voice;
use crate::site::check::Checked;
use crate::site::member::Status;
use crate::types::control::Progress;
use crate::types::names::some_of;
use std::{
    collections::HashSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

pub(super) struct Narrator {
    voice: Voice,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// An attempt that fails in the same way every second is worth one line.
    said: HashSet<String>,
    /// It runs from when all sites have come.
    meter: Option<Meter>,
}

impl Narrator {
    pub fn new(voice: Voice) -> Self {
        Self { voice, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn progress(&self, Progress { stage, done, total }: Progress) {
        self.state().meter.as_ref().inspect(|meter| meter.show(stage, done, total));
    }

    pub fn status(&self, status: Status) {
        let mut state = self.state();
        let line = match status {
            Status::Waiting { sites, trouble: None } => format!("waiting for {}", some_of(sites)),
            Status::Waiting { sites, trouble: Some(why) } => {
                format!("waiting for {} ({why})", some_of(sites))
            }
            Status::Agreed => {
                state.meter = Some(Meter::new(&self.voice));
                "all sites are here, with the same study file".into()
            }
            Status::Matching { done, total } => {
                state.meter.as_ref().inspect(|meter| meter.show(Work::Matching, done, total));
                return;
            }
            Status::Recorded(path) => {
                state.meter = None;
                format!("note: {} records what left this site", path.display())
            }
        };
        if state.said.insert(line.clone()) {
            self.voice.remark(line);
        }
    }
}

pub(super) fn check(site: &str, Checked { sites, labelled, notes, forecast, .. }: &Checked) -> String {
    let header = ["site", "individuals", "shared with this site", "features", "noise"].map(String::from);
    let rows = sites.iter().map(|site| {
        let counts = [site.individuals, site.shared, site.features].map(|count| count.to_string());
        [site.name.clone()].into_iter().chain(counts).chain([site.noise.to_string()]).collect()
    });
    let mut blocks = vec![
        layout::table(header, 1, rows),
        format!("This is site '{site}', and {labelled} of its individuals have a response at some site."),
    ];
    blocks.extend((!notes.is_empty()).then(|| format!("{site}:\n  {}", notes.join("\n  "))));
    blocks.push(format!(
        "This check has sent no value. A fit would send at most this.\n{}",
        forecast.disclosures()
    ));
    blocks.join("\n\n")
}
