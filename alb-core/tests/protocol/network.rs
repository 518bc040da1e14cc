//! Runs all parties in turn on one thread, over a link that can record and spoil messages.

use alb_core::{
    EmptyCell, Endpoint, Error, Event, Feature, Id, Limits, Link, LinkError, NoiseKey, Options, Outcome,
    Participant, Privacy, Records, Shape, Targets,
};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// One party's records, with the columns apart.
#[derive(Clone, Default)]
pub struct Party {
    pub individuals: Vec<usize>,
    pub response: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
}

impl Party {
    /// Keeps the rows for which `keep` holds, given each one's individual.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        for column in self.columns.iter_mut().chain([&mut self.response]) {
            let mut individuals = self.individuals.iter();
            column.retain(|_| individuals.next().is_some_and(|&individual| keep(individual)));
        }
        self.individuals.retain(|&individual| keep(individual));
    }
}

pub fn id(individual: usize) -> Id {
    Id::new(individual.to_string().as_bytes())
}

/// The parties that hold each of one party's individuals, as bits.
pub fn holders(parties: &[Party], party: usize) -> Vec<u64> {
    let of = |individual| {
        (0..).zip(parties).map(|(bit, other)| u64::from(other.individuals.contains(individual)) << bit).sum()
    };
    parties[party].individuals.iter().map(of).collect()
}

pub fn key(party: usize) -> NoiseKey {
    NoiseKey([party as u8 + 1; 32])
}

#[derive(Clone)]
pub struct Message {
    pub from: usize,
    pub to: usize,
    pub channel: usize,
    pub bytes: Vec<u8>,
}

/// What arrives in place of a message, and after how many turns.
pub type Fault<'a> = &'a dyn Fn(&Message) -> (Vec<Vec<u8>>, usize);

pub struct Run<'a> {
    pub options: Options,
    pub limits: Limits,
    pub teams: usize,
    pub targets: &'a dyn Fn(usize) -> Targets<'static>,
    pub noise: &'a dyn Fn(usize) -> f64,
    pub key: &'a dyn Fn(usize) -> NoiseKey,
    pub fault: Option<Fault<'a>>,
    /// Hears each endpoint's events.
    pub observer: &'a dyn Fn(usize, Event),
    /// Has the last word on each participant.
    pub adjust: &'a dyn Fn(&mut Participant),
    /// The holders that a party lends its fit, if any.
    pub holders: &'a dyn Fn(usize) -> Option<Vec<u64>>,
    /// The cells of a party that were empty.
    pub empty: &'a dyn Fn(usize) -> Vec<EmptyCell>,
    /// A party's features without a penalty.
    pub adjusted: &'a dyn Fn(usize) -> &'static [usize],
    /// A party's members of each group to test.
    pub groups: &'a dyn Fn(usize) -> &'static [&'static [usize]],
    /// Whether a party offers to assess the fit.
    pub assesses: &'a dyn Fn(usize) -> bool,
    /// Whether an endpoint's caller has cancelled.
    pub cancelled: Option<&'a dyn Fn(usize) -> bool>,
}

impl Default for Run<'_> {
    fn default() -> Self {
        Self {
            options: Options::DEFAULT,
            limits: Limits { channels: 3, batch: 8 },
            teams: 1,
            targets: &|_| Targets::Only(&[]),
            noise: &|_| 0.0,
            key: &key,
            fault: None,
            observer: &|_, _| (),
            adjust: &|_| (),
            holders: &|_| None,
            empty: &|_| vec![],
            adjusted: &|_| &[],
            groups: &|_| &[],
            assesses: &|_| true,
            cancelled: None,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Finished {
    pub outcomes: Vec<Outcome>,
    pub features: Vec<Vec<Feature>>,
}

impl Finished {
    pub fn all_features(&self) -> impl Iterator<Item = &Feature> {
        self.features.iter().flatten()
    }

    pub fn fit(&self) -> &alb_core::Fit {
        self.outcomes.iter().find_map(|outcome| outcome.fit.as_ref()).unwrap()
    }
}

thread_local! {
    /// Whether the thread is inside the core, as opposed to the link or the test.
    pub static IN_CORE: Cell<bool> = const { Cell::new(false) };
}

fn marked<T>(in_core: bool, work: impl FnOnce() -> T) -> T {
    let before = IN_CORE.replace(in_core);
    let result = work();
    IN_CORE.set(before);
    result
}

/// Messages, each with the turn at which it arrives.
type Queue = VecDeque<(usize, Vec<u8>)>;

#[derive(Default)]
struct Network<'a> {
    queues: RefCell<HashMap<[usize; 3], Queue>>,
    fault: Option<Fault<'a>>,
    cancelled: Option<&'a dyn Fn(usize) -> bool>,
    /// The endpoints whose fit is over.
    finished: RefCell<Vec<usize>>,
    /// Whether a message has vanished. Nothing else excuses a standstill.
    lossy: Cell<bool>,
    turn: Cell<usize>,
    /// The last turn at which a message was taken or is due.
    last_activity: Cell<usize>,
}

struct Port<'a>(&'a Network<'a>, usize);

impl Link for Port<'_> {
    async fn send(&self, to: usize, channel: usize, message: &[u8]) -> Result<(), LinkError> {
        marked(false, || {
            let Self(network, from) = *self;
            let message = Message { from, to, channel, bytes: message.to_vec() };
            let (copies, delay) =
                network.fault.map(|fault| fault(&message)).unwrap_or((vec![message.bytes], 0));
            network.lossy.set(network.lossy.get() || copies.is_empty());
            let due = network.turn.get() + delay;
            network.last_activity.set(network.last_activity.get().max(due));
            let mut queues = network.queues.borrow_mut();
            queues.entry([from, to, channel]).or_default().extend(copies.into_iter().map(|copy| (due, copy)));
            Ok(())
        })
    }

    async fn receive(&self, from: usize, channel: usize, into: &mut [u8]) -> Result<usize, LinkError> {
        let Self(network, to) = *self;
        poll_fn(|_| {
            let (mut queues, turn) = (network.queues.borrow_mut(), network.turn.get());
            let arrived = queues
                .get_mut(&[from, to, channel])
                .and_then(|queue| queue.pop_front_if(|(due, _)| *due <= turn));
            match arrived {
                Some((_, message)) => {
                    network.last_activity.set(network.last_activity.get().max(turn));
                    let space = into.get_mut(..message.len()).ok_or(LinkError::TooLong);
                    Poll::Ready(space.map(|space| space.copy_from_slice(&message)).map(|()| message.len()))
                }
                None if self.is_cancelled() => Poll::Ready(Err(LinkError::Closed)),
                None if turn <= network.last_activity.get() + 2 => Poll::Pending,
                None if network.finished.borrow().contains(&from) => Poll::Ready(Err(LinkError::Closed)),
                None if network.lossy.get() => Poll::Ready(Err(LinkError::Silent)),
                None => Poll::Pending,
            }
        })
        .await
    }

    fn is_cancelled(&self) -> bool {
        self.0.cancelled.is_some_and(|cancelled| cancelled(self.1))
    }
}

struct Memory {
    ids: Vec<Id>,
    values: Vec<f64>,
    features: Vec<Feature>,
    workspace: Vec<f64>,
    key: NoiseKey,
    holders: Option<Vec<u64>>,
    empty: Vec<EmptyCell>,
    test_room: Vec<f64>,
    assessment_room: Vec<f64>,
}

impl Run<'_> {
    /// The results of team 0, or the first error of any party. It panics if the parties come to a standstill although
    /// every message has arrived, since on a real link they would keep each other alive for ever.
    pub fn fit(&self, parties: &[Party]) -> Result<Finished, Error> {
        let count = parties.len();
        let seats = (0..count * self.teams).map(|at| Endpoint {
            party: at % count,
            parties: count,
            team: at / count,
            teams: self.teams,
        });
        let network = Network { fault: self.fault, cancelled: self.cancelled, ..Network::default() };
        let links: Vec<_> = (0..seats.len()).map(|at| Port(&network, at)).collect();
        let observers: Vec<_> = (0..seats.len())
            .map(|at| move |event: Event| marked(false, || (self.observer)(at, event)))
            .collect();
        let mut memories: Vec<_> = seats.clone().map(|seat| self.lend(&parties[seat.party], seat)).collect();
        let mut fits = Vec::new();
        for (at, (seat, memory)) in seats.zip(&mut memories).enumerate() {
            let records = Records {
                ids: &memory.ids,
                response: &parties[seat.party].response,
                values: &mut memory.values,
                privacy: Privacy::Noise { level: (self.noise)(seat.party), key: &memory.key, gaps: None },
                compare_responses: true,
                targets: (self.targets)(seat.party),
            };
            let (options, limits) = (self.options, self.limits);
            let mut participant = Participant {
                seat,
                options,
                limits,
                records,
                features: &mut memory.features,
                workspace: &mut memory.workspace,
            };
            (self.adjust)(&mut participant);
            let (link, observer) = (&links[at], &observers[at]);
            let participant = participant
                .with_empty_cells(&mut memory.empty)
                .with_exact_events(true)
                .with_adjusted((self.adjusted)(seat.party))
                .with_groups((self.groups)(seat.party), &mut memory.test_room)
                .with_assessment(&mut memory.assessment_room);
            let fit: Pin<Box<dyn Future<Output = _>>> = match &memory.holders {
                Some(holders) => Box::pin(participant.with_holders(holders).fit::<4>(link, observer)),
                None => Box::pin(participant.fit::<4>(link, observer)),
            };
            fits.push((fit, None));
        }
        while fits.iter().any(|(_, outcome)| outcome.is_none()) {
            for (at, (fit, outcome)) in
                fits.iter_mut().enumerate().filter(|(_, (_, outcome))| outcome.is_none())
            {
                if let Poll::Ready(result) =
                    marked(true, || fit.as_mut().poll(&mut Context::from_waker(Waker::noop())))
                {
                    *outcome = Some(result?);
                    network.finished.borrow_mut().push(at);
                }
            }
            assert!(
                network.turn.get() <= network.last_activity.get() + 4,
                "deadlock: every party waits for another"
            );
            network.turn.set(network.turn.get() + 1);
        }
        let outcomes = fits.into_iter().filter_map(|(_, outcome)| outcome).take(count).collect();
        Ok(Finished {
            outcomes,
            features: memories.into_iter().map(|memory| memory.features).take(count).collect(),
        })
    }

    fn lend(&self, party: &Party, seat: Endpoint) -> Memory {
        let shape = Shape {
            rows: party.individuals.len(),
            features: party.columns.len(),
            parties: seat.parties,
            limits: self.limits,
        };
        let mut values = party.columns.concat();
        // The core may not count on the contents of what it is lent.
        values.resize(shape.values_len(&self.options), f64::NAN);
        Memory {
            ids: party.individuals.iter().map(|&individual| id(individual)).collect(),
            values,
            features: vec![Feature::default(); shape.features],
            workspace: vec![f64::NAN; shape.workspace_len(&self.options)],
            key: (self.key)(seat.party),
            holders: (self.holders)(seat.party),
            empty: (self.empty)(seat.party),
            assessment_room: vec![
                f64::NAN;
                if (self.assesses)(seat.party) {
                    shape.assessment_room_len(&self.options)
                } else {
                    0
                }
            ],
            test_room: vec![
                f64::NAN;
                if (self.groups)(seat.party).is_empty() { 0 } else { shape.test_room_len() }
            ],
        }
    }
}
