//! Tells the user of the noise keys that a run has made.
//!
//! Keys go by name, so a renamed file gets a new one, and no record could show its earlier releases.

use super::running::Running;
use crate::job::roster::Roster;
use crate::table::training::Table;
use crate::types::names::some_of;
use crate::types::settings::Noise;
use std::path::PathBuf;

/// The parties that had no key before the run, each with the path of the one to come.
pub(super) struct NewKeys(Vec<(String, PathBuf)>);

impl NewKeys {
    pub fn expect(roster: &Roster, tables: &[Table], noise: &Noise) -> Self {
        let told = tables.iter().filter(|_| roster.team() == 0);
        let noisy = told.map(|table| table.name.clone()).filter(|party| noise.level_of(party) > 0.0);
        Self(noisy.filter_map(|party| noise.keys.vacancy(&party).map(|path| (party, path))).collect())
    }

    pub fn announce(self, running: &Running) {
        let (parties, paths): (Vec<_>, Vec<_>) = self.0.into_iter().filter(|(_, path)| path.exists()).unzip();
        if let Some(folder) = paths.first().and_then(|path| path.parent()) {
            running.voice.remark(format!(
                "note: new noise keys for {} go to {}. Keep them: the same data under another key, or another party name, get other noise, which a peer can average",
                some_of(&parties),
                folder.display()
            ));
        }
    }
}
