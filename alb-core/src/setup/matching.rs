//! Finds who holds each of this party's individuals, and who has its response.

use crate::numeric::arena::Arena;
use crate::numeric::scalar::hash;
use crate::numeric::sort;
use crate::types::error::Error;
use crate::types::records::{Id, Records};
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::message::Kind;
use serde::{Deserialize, Serialize};

/// The bytes of an ID with its flag, and the most that a message of IDs has besides.
const ENTRY: usize = size_of::<Id>() + 1;
const PREAMBLE: usize = 8;

/// This party's rows in the order of their IDs, with a bit for each party that is known to have them.
pub struct Matching<'r, 'a> {
    pub records: &'r Records<'r>,
    pub by_id: &'a [u32],
    pub holders: &'a mut [u64],
    pub responders: &'a mut [u64],
}

/// Opens a message of IDs.
#[derive(Serialize, Deserialize)]
struct IdsHeader {
    count: u32,
    last: bool,
}

/// What two parties must both find of the rows that they share. It does not depend on the IDs' digests.
#[derive(PartialEq, Serialize, Deserialize)]
struct SharedRows {
    count: u32,
    /// A hash of each row's holders, in order.
    holders: u64,
}

impl<'r, 'a> Matching<'r, 'a> {
    /// Sorts the rows, and notes what this party has itself.
    pub fn new(party: usize, records: &'r Records<'r>, arena: &mut Arena<'a>) -> Result<Self, Error> {
        let (ids, rows) = (records.ids, records.ids.len());
        let by_id = arena.take::<u32>(rows);
        sort::by_key(by_id, &|row| ids[row].halves(), arena.temporary().take(sort::room(rows)));
        if by_id.windows(2).any(|pair| ids[pair[0] as usize] == ids[pair[1] as usize]) {
            return Err(Error::RepeatedId);
        }
        let matching = Self { records, by_id, holders: arena.take(rows), responders: arena.take(rows) };
        matching.holders.fill(1 << party);
        for place in 0..rows {
            matching.responders[place] = u64::from(matching.responds(place)) << party;
        }
        Ok(matching)
    }

    pub fn id(&self, place: usize) -> Id {
        self.records.ids[self.by_id[place] as usize]
    }

    /// The exact response, or NaN.
    pub fn response(&self, place: usize) -> f64 {
        self.records.response[self.by_id[place] as usize]
    }

    fn responds(&self, place: usize) -> bool {
        !self.response(place).is_nan()
    }

    /// Sends every ID's digest to every peer, in bodies of up to `capacity` bytes, and merges theirs with its own.
    pub async fn exchange_ids<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        capacity: usize,
    ) -> Result<(), Error> {
        let (rows, per_message) = (self.by_id.len(), (capacity - PREAMBLE) / ENTRY);
        for first in (0..rows.max(1)).step_by(per_message) {
            let mut places = first..rows.min(first + per_message);
            let len = channel.compose(|body| {
                body.value(&IdsHeader { count: places.len() as u32, last: places.end == rows })?;
                places.try_for_each(|place| body.value(&(self.id(place), self.responds(place))))
            })?;
            channel.broadcast(Kind::Ids, len).await?;
        }
        for peer in channel.peers() {
            let (mut place, mut done) = (0, false);
            while !done {
                let mut message = channel.receive(peer, Kind::Ids).await?;
                let IdsHeader { count, last } = message.value()?;
                for _ in 0..count {
                    let (theirs, responds): (Id, bool) = message.value()?;
                    while place < rows && self.id(place).halves() < theirs.halves() {
                        place += 1;
                    }
                    if place < rows && self.id(place) == theirs {
                        self.holders[place] |= 1 << peer;
                        self.responders[place] |= u64::from(responds) << peer;
                    }
                }
                message.finish()?;
                done = last;
            }
        }
        Ok(())
    }

    /// Takes the holders from the caller, and tells each peer only which of their shared rows have a response here.
    pub async fn exchange_labels<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        lent: &[u64],
    ) -> Result<(), Error> {
        self.holders.iter_mut().zip(self.by_id).for_each(|(holders, &row)| *holders = lent[row as usize]);
        let (party, holders) = (channel.endpoint.party, &*self.holders);
        let shared = |peer: usize| (0..holders.len()).filter(move |&place| holders[place] >> peer & 1 == 1);
        let describe = |peer: usize| SharedRows {
            count: shared(peer).count() as u32,
            holders: shared(peer).fold(0, |all, place| hash(all, holders[place])),
        };
        for peer in channel.peers() {
            let len = channel.compose(|body| {
                body.value(&describe(peer))?;
                shared(peer).try_for_each(|place| body.value(&self.responds(place)))
            })?;
            channel.send(peer, Kind::Labels, len).await?;
        }
        for peer in channel.peers() {
            let mut message = channel.receive(peer, Kind::Labels).await?;
            if message.value::<SharedRows>()? != describe(peer) {
                return Err(Error::HoldersDiffer { parties: [party.min(peer), party.max(peer)] });
            }
            for place in shared(peer) {
                self.responders[place] |= u64::from(message.value::<bool>()?) << peer;
            }
            message.finish()?;
        }
        Ok(())
    }
}
