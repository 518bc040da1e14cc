//! Shows what a fit would send, without sending any value.

use super::member::Site;
use super::record::{Record, Task};
use super::session::Session;
use super::topic::Topic;
use crate::table::training::Table;
use crate::types::error::Error;
use crate::types::note::notes_and_warnings;
use crate::types::settings::Settings;
use alb_core::{Contents, Family, Occasion};

/// What a site finds before a fit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// All sites, this one included, in the order of their names.
    pub sites: Vec<Partner>,
    /// This site's individuals that have a response at any site.
    pub labelled: usize,
    /// What was filled, encoded or dropped in this site's data.
    pub notes: Vec<String>,
    /// What its owner must not miss about them.
    pub warnings: Vec<String>,
    /// What a fit would send at the most. It has no counts of messages or bytes.
    pub forecast: Record,
}

/// What a site learns of another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Partner {
    /// Its name.
    pub name: String,
    /// The individuals that it lists.
    pub individuals: usize,
    /// Those that this site lists too.
    pub shared: usize,
    /// Its number of features.
    pub features: usize,
    /// Its noise level.
    pub noise: f64,
}

impl Site {
    /// Meets the other sites and matches IDs with them. No response and no predictor leaves the site.
    pub fn check(&self, mut table: Table) -> Result<(Checked, Record), Error> {
        self.run(self.stake(Task::Check, &mut table)?, async |session| {
            let (introductions, matched) = session.introduce(&table).await?;
            let settings = session.settle(&introductions, &mut table)?;
            let partner = |site: usize| Partner {
                name: session.names()[site].clone(),
                individuals: matched.counts[site],
                shared: if site == self.index { matched.counts[site] } else { matched.shared[site].len() },
                features: introductions[site].features,
                noise: introductions[site].noise,
            };
            let sites: Vec<_> = (0..introductions.len()).map(partner).collect();
            let [notes, warnings] = notes_and_warnings(&table.notes, true);
            Ok(Checked {
                warnings,
                labelled: matched.holders.iter().filter(|holders| holders.response != 0).count(),
                notes,
                forecast: forecast(session, &sites, &settings),
                sites,
            })
        })
    }
}

/// A fit sends all that the check has sent, the core's messages, and its closing ones.
fn forecast(session: &Session, sites: &[Partner], settings: &Settings) -> Record {
    let site = session.site;
    let mut ledger = session.ledger.borrow().clone();
    for peer in session.peers() {
        let both_fit = sites[site.index].features > 0 && sites[peer].features > 0;
        let core = Contents::all().filter(|contents| match contents.occasion {
            Occasion::SetUp => true,
            Occasion::Fit => both_fit,
            Occasion::Intervals => both_fit && settings.debiases(),
            Occasion::Survival => settings.options.family == Family::Cox,
            Occasion::Unmatched | Occasion::Teams => false,
        });
        let closing = [Topic::closing(site.study.publish), Topic::End].map(Topic::contents);
        core.chain(closing).for_each(|contents| _ = ledger.expect(peer, contents));
    }
    ledger.record.sent.iter_mut().for_each(|sent| (sent.messages, sent.bytes) = (0, 0));
    Record { task: Task::Fit, outcome: "not run yet".into(), ..ledger.record }
}
