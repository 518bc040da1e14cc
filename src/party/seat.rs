//! One endpoint's part in a fit: lends the core its buffers, and keeps what comes back.

use super::journal::Journal;
use super::prepared::{Party, Perturbed};
use super::selection::Selection;
use crate::model::part::Draft;
use crate::transport::port::{CHANNELS, Port};
use crate::transport::remote::{Remote, Session};
use crate::types::control::Progress;
use crate::types::error::Error;
use crate::types::settings::Settings;
use alb_core::{
    EmptyCell, Endpoint, Event, Feature, Id, Limits, Link, Outcome, Participant, Privacy, Records, Shape,
    Targets,
};
use std::{cell::RefCell, pin::Pin};

/// What a seat holds of its party's table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Portion {
    Whole,
    Features,
    Responses,
}

/// What all seats of a process have in common.
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
    pub limits: Limits,
    /// Stops after the set-up, which finds out who holds what.
    pub check_only: bool,
    /// The party's name at each place of a team.
    pub names: Vec<String>,
    /// The party whose progress is shown.
    pub narrator: Option<usize>,
    /// Whether any party is outside this process's trust, so that a noisy party must not compare responses.
    pub has_strangers: bool,
    /// The seats that hold each of a site's rows, and then each of its further responses. With these, nothing that
    /// answers a guess leaves it: no digest of an ID, and no refusal of another's responses.
    pub holders: Option<&'a [u64]>,
}

/// A party's work at one seat.
pub(crate) struct PartyTask<'a> {
    pub seat: Endpoint,
    pub portion: Portion,
    pub local: &'a Party,
    /// The table's values, or a copy for a further team. The core works in them.
    pub values: Vec<f64>,
    /// What does the work instead, if the table only stands for it.
    pub remote: Option<&'a dyn Remote>,
}

/// What a seat ends with.
pub(crate) struct Finished {
    pub party: usize,
    pub seat: Endpoint,
    pub outcome: Outcome,
    pub features: Vec<Feature>,
    pub journal: Journal,
    pub further_release: Option<String>,
    /// The party's share of the model, at its first place in team 0.
    pub draft: Option<Draft>,
}

impl PartyTask<'_> {
    /// Takes the seat in this process, or relays for the remote party whose seat it is.
    pub async fn run_or_relay(self, port: &Port<'_>, context: &Context<'_>) -> Result<Finished, Error> {
        let Some(remote) = self.remote else { return self.run(port, context).await };
        let Self { seat, local, .. } = self;
        let journal = RefCell::new(Journal::default());
        let observer = &observer(seat, local, context, &journal);
        let (options, check_only, names) = (context.settings.options, context.check_only, &context.names);
        let session =
            Session { seat, options, check_only, targets: &local.selection.targets, names, observer };
        let (outcome, features) =
            context.settings.control.cancellable(remote.take_seat(port, session)).await?;
        let (party, journal) = (local.index, journal.take());
        Ok(Finished { party, seat, outcome, features, journal, further_release: None, draft: None })
    }

    /// Takes the seat, until the fit ends or is cancelled.
    pub async fn run(self, link: &impl Link, context: &Context<'_>) -> Result<Finished, Error> {
        context.settings.control.cancellable(boxed(|| self.compute(link, context))).await
    }

    async fn compute(self, link: &impl Link, context: &Context<'_>) -> Result<Finished, Error> {
        let Self { seat, portion, local, mut values, .. } = self;
        let (table, options, limits) = (&local.table, context.settings.options, context.limits);
        let (ids, response) = individuals(local, portion);
        let nothing =
            Selection { groups: vec![Vec::new(); local.selection.groups.len()], ..Selection::default() };
        let (count, Selection { targets, adjusted, groups }) = match portion {
            Portion::Responses => (0, &nothing),
            _ => (table.features.len(), &local.selection),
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
        let observer = observer(seat, local, context, &journal);
        let mut features = vec![Feature::default(); count];
        let privacy = match &local.perturbed {
            Some(Perturbed { noise, exact, .. }) => {
                Privacy::Perturbed { level: local.noise, noise: &noise[..count], exact: exact.as_deref() }
            }
            None => {
                assert!(local.noise == 0.0, "a party with noise is perturbed before it takes a seat");
                Privacy::Exact
            }
        };
        let targets = Targets::Only(targets);
        let compare_responses = context.holders.is_none() && (local.noise == 0.0 || !context.has_strangers);
        let records = Records {
            ids: &ids,
            response: &response,
            values: &mut values,
            privacy,
            compare_responses,
            targets,
        };
        let participant = Participant {
            seat,
            options,
            limits,
            records,
            features: &mut features,
            workspace: &mut workspace,
        };
        let filled =
            |feature| table.filled_rows(feature).map(move |row| EmptyCell::new(feature as u32, row as u32));
        // Only intervals use them, but a stranger may ask for some.
        let is_needed = context.has_strangers || context.settings.debiases();
        let mut empty: Vec<_> = (0..count).filter(|_| is_needed).flat_map(filled).collect();
        let groups: Vec<_> = groups.iter().map(Vec::as_slice).collect();
        let room_len = if groups.is_empty() { 0 } else { shape.test_room_len() };
        let mut room = bytemuck::try_zeroed_vec(room_len).map_err(|()| short(room_len))?;
        let is_assessed = context.settings.assess && !context.check_only;
        let assessment_len = if is_assessed { shape.assessment_room_len(&options) } else { 0 };
        let mut assessment_room =
            bytemuck::try_zeroed_vec(assessment_len).map_err(|()| short(assessment_len))?;
        let participant = participant
            .with_empty_cells(&mut empty)
            .with_exact_events(context.settings.noise.exact_events)
            .with_adjusted(adjusted)
            .with_groups(&groups, &mut room)
            .with_assessment(&mut assessment_room);
        let outcome = if context.check_only {
            boxed(|| participant.check(link, &observer)).await
        } else if let Some(holders) = context.holders {
            boxed(|| participant.with_holders(&holders[..ids.len()]).fit::<CHANNELS>(link, &observer)).await
        } else {
            boxed(|| participant.fit::<CHANNELS>(link, &observer)).await
        };
        let outcome = outcome.map_err(|cause| explain(cause, local, context))?;
        drop((workspace, assessment_room));
        let journal = journal.take();

        let warning = local.perturbed.as_ref().and_then(|perturbed| perturbed.warning.clone());
        let further_release = warning.filter(|_| seat.team == 0 && portion != Portion::Responses);
        let draft = (seat.team == 0 && portion != Portion::Responses && !context.check_only).then(|| {
            Draft::new(table, (&features, &journal.own), local.key.as_ref().map(|key| key as _), |feature| {
                shape.column(&values, &options, feature)
            })
        });
        Ok(Finished { party: local.index, seat, outcome, features, journal, further_release, draft })
    }
}

/// The core's state is large. Made in a call of its own, it leaves no copies on the stack while it runs.
#[inline(never)]
fn boxed<F: Future>(make: impl FnOnce() -> F) -> Pin<Box<F>> {
    Box::pin(make())
}

/// Shows a seat's progress, and keeps its other events.
fn observer(seat: Endpoint, local: &Party, context: &Context, journal: &RefCell<Journal>) -> impl Fn(Event) {
    let control = &context.settings.control;
    move |event| {
        match event {
            // Each team reports the curves that it walked, and knows nothing else that team 0 does not.
            _ if seat.team > 0 && !matches!(event, Event::Validated { .. }) => {}
            Event::Progress { stage, done, total } if context.narrator == Some(seat.party) => {
                control.show(Progress { stage, done, total })
            }
            _ => journal.borrow_mut().note(event, &local.table.places),
        }
        control.checkpoint();
    }
}

fn individuals(Party { table, .. }: &Party, portion: Portion) -> (Vec<Id>, Vec<f64>) {
    let response = table.response.as_ref().filter(|_| portion != Portion::Features);
    let held = table.ids.iter().enumerate().map(|(row, id)| (id, response.map_or(f64::NAN, |all| all[row])));
    let further =
        table.response_only.iter().filter(|_| portion == Portion::Responses).map(|(id, y)| (id, *y));
    held.chain(further).map(|(id, response)| (Id::new(id.as_bytes()), response)).unzip()
}

/// Puts names to what the core knows by number.
fn explain(cause: alb_core::Error, Party { table, .. }: &Party, context: &Context) -> Error {
    let problem = match cause {
        alb_core::Error::NotFinite { feature: Some(feature) } => {
            format!("the feature '{}' has values too large to compute with", table.features[feature])
        }
        alb_core::Error::RepeatedId => cause.to_string(),
        _ => return Error::Fit { cause, parties: context.names.clone() },
    };
    Error::Records { party: table.name.clone(), problem }
}
