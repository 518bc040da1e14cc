//! One endpoint's part in a fit: lends the core its buffers, and keeps what comes back.

use super::{Local, Progress};
use crate::{
    Error, PathPoint, Pattern, Settings, Validated,
    device::{Device, Session},
    keys::Release,
    model::Draft,
    runner::{CHANNELS, Port},
};
use alb_core::{
    ColumnNoise, Event, Feature, Id, Limits, Outcome, Participant, Privacy, Records, Seat, Shape, Targets,
};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;

/// What a seat holds of its party's table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Whole,
    Features,
    Responses,
}

/// What all seats of a process have in common.
pub(super) struct Context<'a> {
    pub settings: &'a Settings,
    pub limits: Limits,
    pub survey: bool,
    /// The party's name at each place of a team.
    pub names: Vec<String>,
    /// The party whose progress is shown.
    pub narrator: Option<usize>,
    pub devices: &'a [Device],
    pub progress: Progress<'a>,
}

pub(super) struct Player<'a> {
    pub seat: Seat,
    pub role: Role,
    pub local: &'a Local,
    pub values: Vec<f64>,
}

/// The events of a fit that the results keep.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Journal {
    pub patterns: Vec<Pattern>,
    pub validation: Vec<Validated>,
    pub path: Vec<PathPoint>,
    pub violations: Vec<f64>,
}

/// What a seat ends with.
pub(super) struct Finished {
    pub party: usize,
    pub seat: Seat,
    pub outcome: Outcome,
    pub features: Vec<Feature>,
    pub journal: Journal,
    pub further_release: Option<String>,
    /// The party's share of the model, at its first place in team 0.
    pub draft: Option<Draft>,
}

impl Player<'_> {
    pub async fn play(self, port: &Port<'_>, context: &Context<'_>) -> Result<Finished, Error> {
        let Self { seat, role, local, mut values } = self;
        let (table, options, limits) = (&local.table, context.settings.options, context.limits);
        let (ids, response) = individuals(local, role);
        let (count, gaps, targets) = match role {
            Role::Responses => (0, &[][..], &[][..]),
            _ => (table.features.len(), &local.gaps[..], &local.targets[..]),
        };
        let shape = Shape { rows: ids.len(), features: count, parties: seat.parties, limits };

        let (values_len, workspace_len) = (shape.values_len(&options), shape.workspace_len(&options));
        let short = |len: usize| Error::Memory {
            what: format!("party '{}'", table.name),
            bytes: len.saturating_mul(size_of::<f64>()),
        };
        values.try_reserve_exact(values_len.saturating_sub(values.len())).map_err(|_| short(values_len))?;
        values.resize(values_len, 0.0);
        let mut workspace = bytemuck::try_zeroed_vec(workspace_len).map_err(|()| short(workspace_len))?;

        let journal = RefCell::new(Journal::default());
        let observer = |event: Event| match event {
            // Each team reports the curves that it walked, and knows nothing else that team 0 does not.
            _ if seat.team > 0 && !matches!(event, Event::Validated { .. }) => {}
            Event::Progress { stage, done, total } if context.narrator == Some(seat.party) => {
                (context.progress)(stage, done, total)
            }
            _ => journal.borrow_mut().note(event, &table.places),
        };
        if let Some(device) = local.device.map(|index| &context.devices[index]) {
            let (survey, names) = (context.survey, &context.names);
            let session = Session { seat, options, survey, targets, names, observer: &observer };
            let (outcome, features) = device.relay(port, session).await?;
            let (party, journal) = (local.party, journal.take());
            return Ok(Finished {
                party,
                seat,
                outcome,
                features,
                journal,
                further_release: None,
                draft: None,
            });
        }
        let mut outgoing = Outgoing { local, features: vec![Feature::default(); count], due: seat.team == 0 };
        let privacy = match &local.key {
            Some(key) => Privacy::Noise { level: local.noise, key: &key.secret, gaps: Some(gaps) },
            None => Privacy::Exact,
        };
        let targets = Targets::Only(targets);
        let compare_responses = local.noise == 0.0 || context.devices.is_empty();
        let records = Records {
            ids: &ids,
            response: &response,
            values: &mut values,
            privacy,
            compare_responses,
            targets,
        };
        let features = &mut outgoing.features;
        let participant = Participant { seat, options, limits, records, features, workspace: &mut workspace };
        let outcome = if context.survey {
            participant.survey(port, &observer).await
        } else {
            participant.fit::<CHANNELS>(port, &observer).await
        };
        let outcome = outcome.map_err(|cause| explain(cause, local, context))?;
        drop(workspace);

        let further_release = outgoing.record(outcome.response_noise)?;
        let features = std::mem::take(&mut outgoing.features);
        let draft = (seat.team == 0 && role != Role::Responses && !context.survey).then(|| {
            Draft::new(table, &features, local.key.as_ref(), |feature| {
                shape.column(&values, &options, feature)
            })
        });
        let journal = journal.take();
        Ok(Finished { party: local.party, seat, outcome, features, journal, further_release, draft })
    }
}

fn individuals(Local { table, .. }: &Local, role: Role) -> (Vec<Id>, Vec<f64>) {
    let response = table.response.as_ref().filter(|_| role != Role::Features);
    let held = table.ids.iter().enumerate().map(|(row, id)| (id, response.map_or(f64::NAN, |all| all[row])));
    let further = table.response_only.iter().filter(|_| role == Role::Responses).map(|(id, y)| (id, *y));
    held.chain(further).map(|(id, response)| (Id::new(id.as_bytes()), response)).unzip()
}

/// Puts names to what the core knows by number.
fn explain(cause: alb_core::Error, Local { table, .. }: &Local, context: &Context) -> Error {
    let problem = match cause {
        alb_core::Error::NotFinite { feature: Some(feature) } => {
            format!("the feature '{}' has values too large to compute with", table.features[feature])
        }
        alb_core::Error::RepeatedId => cause.to_string(),
        _ => return Error::Fit { cause, parties: context.names.clone() },
    };
    Error::Records { party: table.name.clone(), problem }
}

impl Journal {
    fn note(&mut self, event: Event, places: &[usize]) {
        match event {
            Event::Pattern { holders, labelled, rows } => {
                self.patterns.push(Pattern { holders, labelled, rows })
            }
            Event::Validated { candidate, lambda, score } => {
                self.validation.push(Validated { candidate, lambda, score })
            }
            Event::Path { lambda, coefficients } => {
                let all = places.iter().copied().zip(coefficients.iter().copied());
                self.path.push(PathPoint {
                    lambda,
                    coefficients: all.filter(|&(_, value)| value != 0.0).collect(),
                });
            }
            Event::Sweep { violation } => self.violations.push(violation),
            Event::Progress { .. } | Event::Pilot { .. } | Event::PrecisionColumn { .. } => {}
        }
    }
}

/// The features of a running fit. A fit that breaks off has released them too, so dropping records them.
struct Outgoing<'a> {
    local: &'a Local,
    features: Vec<Feature>,
    due: bool,
}

impl Outgoing<'_> {
    fn record(&mut self, response: Option<ColumnNoise>) -> Result<Option<String>, Error> {
        let Some(key) = self.local.key.as_ref().filter(|_| std::mem::take(&mut self.due)) else {
            return Ok(None);
        };
        let features = self.local.table.features.iter().zip(&self.features);
        let columns = features.map(|(name, feature)| (Some(name), feature.noise)).chain([(None, response)]);
        let releases =
            columns.filter_map(|(name, noise)| Some(Release { feature: name.cloned(), tag: noise?.tag }));
        key.record(&releases.collect::<Vec<_>>())
    }
}

impl Drop for Outgoing<'_> {
    fn drop(&mut self) {
        // The error that ended the fit is the one to report.
        let _ = self.record(None);
    }
}
