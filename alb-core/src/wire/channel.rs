//! An ordered conversation with the other parties, and the collective steps built on it.

use crate::numeric::arena::{Arena, larger, piece, total};
use crate::numeric::scalar::{each, worse};
use crate::types::bounds::MAX_PARTIES;
use crate::types::error::{Error, LinkError};
use crate::types::options::Endpoint;
use crate::types::outcome::Traffic;
use crate::wire::link::Link;
use crate::wire::message::{HEADER, Header, Kind, NUMBER, Reader, Scalars, Writer, advance};
use crate::wire::replicas::ReplicaGroup;
use serde::{Serialize, de::DeserializeOwned};

/// The most scalars in one message.
const SCALARS: usize = 128;

/// Up to this many parties send each other all their scalars.
const MOST_UNSPLIT: usize = 4;

/// The bytes of a body that every party has room for.
pub const LEAST_CAPACITY: usize = SCALARS * NUMBER;

/// The most scalars that go with each problem's predictor.
const SCALARS_PER_PREDICTOR: usize = 6;

pub struct Channel<'a, L> {
    pub link: &'a L,
    pub index: usize,
    pub endpoint: Endpoint,
    /// The parties that take part in collective steps, this one included.
    pub members: u64,
    pub traffic: Traffic,
    buffer: &'a mut [u8],
    own_scalars: &'a mut [f64],
    sent: &'a mut [u16],
    received: &'a mut [u16],
    teams: ReplicaGroup,
}

/// The bytes of the longest message: a batch of predictors with their scalars, or scalars alone.
const fn buffer_len(rows: usize, lanes: usize) -> usize {
    larger(lanes.saturating_mul(rows + SCALARS_PER_PREDICTOR), SCALARS)
        .saturating_mul(NUMBER)
        .saturating_add(HEADER)
}

pub const fn workspace(rows: usize, lanes: usize, parties: usize) -> usize {
    total(&[piece::<u8>(buffer_len(rows, lanes)), piece::<f64>(SCALARS), 2 * piece::<u16>(parties)])
}

impl<'a, L: Link> Channel<'a, L> {
    pub fn new(
        link: &'a L,
        index: usize,
        endpoint: Endpoint,
        rows: usize,
        lanes: usize,
        arena: &mut Arena<'a>,
    ) -> Self {
        Self {
            link,
            index,
            endpoint,
            members: u64::MAX >> (MAX_PARTIES - endpoint.parties),
            traffic: Traffic::default(),
            buffer: arena.take(buffer_len(rows, lanes)),
            own_scalars: arena.take(SCALARS),
            sent: arena.zeroed(endpoint.parties),
            received: arena.zeroed(endpoint.parties),
            teams: ReplicaGroup::everyone(endpoint),
        }
    }

    /// The same conversation, for a while. Hand it back with [`Self::resume`].
    pub fn lend(&mut self) -> Channel<'_, L> {
        let Self { link, index, endpoint, members, traffic, teams, .. } = *self;
        let Self { buffer, own_scalars, sent, received, .. } = self;
        Channel { link, index, endpoint, members, traffic, buffer, own_scalars, sent, received, teams }
    }

    /// What a lent channel knows that its lender does not.
    pub fn position(&self) -> (Traffic, ReplicaGroup) {
        (self.traffic, self.teams)
    }

    pub fn resume(&mut self, position: (Traffic, ReplicaGroup)) {
        (self.traffic, self.teams) = position;
    }

    /// The other members, in order.
    pub fn peers(&self) -> impl Iterator<Item = usize> + Clone + use<L> {
        each(self.members & !(1 << self.endpoint.party))
    }

    /// The most bytes that can follow a header.
    pub fn capacity(&self) -> usize {
        self.buffer.len() - HEADER
    }

    /// Writes the body of the next message, and returns its length for [`Self::send`].
    pub fn compose(&mut self, write: impl FnOnce(&mut Writer) -> Result<(), Error>) -> Result<usize, Error> {
        let mut body = Writer::new(&mut self.buffer[HEADER..]);
        write(&mut body)?;
        Ok(body.len())
    }

    pub async fn send(&mut self, to: usize, kind: Kind, len: usize) -> Result<(), Error> {
        let header = Header { kind, sequence: advance(&mut self.sent[to]) };
        self.send_to(self.endpoint.team, to, header, len).await
    }

    pub async fn broadcast(&mut self, kind: Kind, len: usize) -> Result<(), Error> {
        for peer in self.peers() {
            self.send(peer, kind, len).await?;
        }
        Ok(())
    }

    pub async fn receive(&mut self, from: usize, kind: Kind) -> Result<Reader<'_>, Error> {
        let header = Header { kind, sequence: advance(&mut self.received[from]) };
        self.receive_from(self.endpoint.team, from, header).await
    }

    async fn send_to(&mut self, team: usize, party: usize, header: Header, len: usize) -> Result<(), Error> {
        Writer::new(self.buffer).value(&header)?;
        let message = &self.buffer[..HEADER + len];
        self.traffic.messages += 1;
        self.traffic.bytes += message.len() as u64;
        if header.kind == Kind::Sweep {
            self.traffic.sweep_bytes += message.len() as u64;
        }
        let sent = self.link.send(self.endpoint.address(team, party), self.index, message).await;
        sent.map_err(|cause| self.failure(party, cause))
    }

    async fn receive_from(
        &mut self,
        team: usize,
        party: usize,
        expected: Header,
    ) -> Result<Reader<'_>, Error> {
        let len = self.link.receive(self.endpoint.address(team, party), self.index, self.buffer).await;
        let message = len.and_then(|len| self.buffer.get(..len).ok_or(LinkError::TooLong));
        let mut reader = Reader::new(message.map_err(|cause| self.failure(party, cause))?, party);
        if reader.value::<Header>()? == expected { Ok(reader) } else { Err(reader.malformed()) }
    }

    fn failure(&self, party: usize, cause: LinkError) -> Error {
        if self.link.is_cancelled() { Error::Cancelled } else { Error::Link { party, cause } }
    }

    /// Counts a sweep or a collective step, unless the caller has cancelled the fit.
    pub fn begin_round(&mut self) -> Result<(), Error> {
        self.traffic.rounds += 1;
        if self.link.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Shows every member's value to `visit`, this party's too, in the parties' order. A value describes a party or
    /// a problem, never an individual, and takes at most [`LEAST_CAPACITY`] bytes.
    pub async fn all_gather<T: Serialize + DeserializeOwned>(
        &mut self,
        own: &T,
        mut visit: impl FnMut(usize, &T),
    ) -> Result<(), Error> {
        self.begin_round()?;
        let len = self.compose(|body| body.value(own))?;
        self.broadcast(Kind::Gather, len).await?;
        for party in each(self.members) {
            if party == self.endpoint.party {
                visit(party, own);
            } else {
                visit(party, &self.receive(party, Kind::Gather).await?.only_value()?);
            }
        }
        Ok(())
    }

    /// Replaces each scalar with its sum over the members.
    pub async fn sum<T: Scalars>(&mut self, values: &mut [T]) -> Result<(), Error> {
        self.reduce(bytemuck::cast_slice_mut(values), |sum, value| sum + value).await
    }

    /// Replaces each non-negative scalar with its maximum over the members.
    pub async fn max(&mut self, values: &mut [f64]) -> Result<(), Error> {
        self.reduce(values, worse).await
    }

    /// Folds the members' scalars from zero, in the parties' order, so that all reach the same bits. Where that
    /// saves much traffic, each member folds one part of them and hands it round.
    async fn reduce(&mut self, values: &mut [f64], fold: fn(f64, f64) -> f64) -> Result<(), Error> {
        let (members, party, len) = (self.members, self.endpoint.party, values.len());
        let count = members.count_ones() as usize;
        let is_split = count > MOST_UNSPLIT && len > SCALARS;
        let part = |member: usize| {
            let place = (members & ((1 << member) - 1)).count_ones() as usize;
            if is_split { len * place / count..len * (place + 1) / count } else { 0..len }
        };
        if len > 0 {
            self.begin_round()?;
        }
        for peer in self.peers() {
            self.send_scalars(peer, &values[part(peer)]).await?;
        }
        for values in values[part(party)].chunks_mut(SCALARS) {
            self.own_scalars[..values.len()].copy_from_slice(values);
            values.fill(0.0);
            for member in each(members) {
                if member == party {
                    values
                        .iter_mut()
                        .zip(&*self.own_scalars)
                        .for_each(|(slot, &own)| *slot = fold(*slot, own));
                } else {
                    self.receive_scalars(member, values, fold).await?;
                }
            }
        }
        if is_split {
            self.begin_round()?;
            for peer in self.peers() {
                self.send_scalars(peer, &values[part(party)]).await?;
            }
            for peer in self.peers() {
                for values in values[part(peer)].chunks_mut(SCALARS) {
                    self.receive_scalars(peer, values, |_, theirs| theirs).await?;
                }
            }
        }
        Ok(())
    }

    async fn send_scalars(&mut self, to: usize, values: &[f64]) -> Result<(), Error> {
        for values in values.chunks(SCALARS) {
            let len = self.compose(|body| body.scalars(values))?;
            self.send(to, Kind::Scalars, len).await?;
        }
        Ok(())
    }

    async fn receive_scalars(
        &mut self,
        from: usize,
        values: &mut [f64],
        fold: fn(f64, f64) -> f64,
    ) -> Result<(), Error> {
        let mut message = self.receive(from, Kind::Scalars).await?;
        let theirs = message.numbers(values.len())?;
        values.iter_mut().zip(theirs).for_each(|(slot, scalar)| *slot = fold(*slot, scalar));
        message.finish()
    }

    /// Tells the members that this channel's tasks are over, and hears the same from them. A party that a damaged
    /// message has sent down another branch thus meets a message out of turn, instead of waiting for ever.
    pub async fn conclude(&mut self) -> Result<(), Error> {
        self.begin_round()?;
        self.broadcast(Kind::Done, 0).await?;
        for peer in self.peers() {
            self.receive(peer, Kind::Done).await?.finish()?;
        }
        Ok(())
    }

    /// Sends the composed body to this party's other copies in a group, or in all teams, and hands each of theirs
    /// to `read`.
    async fn swap_with_replicas(
        &mut self,
        group: Option<&mut ReplicaGroup>,
        len: usize,
        read: &mut dyn FnMut(&mut Reader) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (party, group) = (self.endpoint.party, group.unwrap_or(&mut self.teams));
        let (header, others) = (group.next_header(), group.others());
        for team in others.clone() {
            self.send_to(team, party, header, len).await?;
        }
        for team in others {
            let mut message = self.receive_from(team, party, header).await?;
            read(&mut message)?;
            message.finish()?;
        }
        Ok(())
    }

    /// Combines a value with those of this party's copies in a group, or in all teams. The order must not matter.
    pub async fn combine_replicas<T: Serialize + DeserializeOwned + Copy>(
        &mut self,
        group: Option<&mut ReplicaGroup>,
        mut value: T,
        combine: fn(T, T) -> T,
    ) -> Result<T, Error> {
        let len = self.compose(|body| body.value(&value))?;
        let mut read = |message: &mut Reader| message.value().map(|theirs| value = combine(value, theirs));
        self.swap_with_replicas(group, len, &mut read).await?;
        Ok(value)
    }

    /// Sums scalars over this party's copies in a group. For the sums to be exact, one team computes each scalar
    /// and the others leave it at zero.
    pub async fn sum_replicas<T: Scalars>(
        &mut self,
        group: &mut ReplicaGroup,
        values: &mut [T],
    ) -> Result<(), Error> {
        let alone = group.others().next().is_none();
        for values in bytemuck::cast_slice_mut::<_, f64>(values).chunks_mut(SCALARS).filter(|_| !alone) {
            let len = self.compose(|body| body.scalars(values))?;
            let mut read = |message: &mut Reader| {
                let theirs = message.numbers(values.len())?;
                values.iter_mut().zip(theirs).for_each(|(sum, theirs)| *sum += theirs);
                Ok(())
            };
            self.swap_with_replicas(Some(group), len, &mut read).await?;
        }
        Ok(())
    }

    /// Gives every team the results that only one has computed. `result` finds an item's, which is `None` in the
    /// other teams.
    pub async fn pool_results<I, T: Serialize + DeserializeOwned>(
        &mut self,
        items: &mut [I],
        result: fn(&mut I) -> &mut Option<T>,
    ) -> Result<(), Error> {
        if self.endpoint.teams == 1 {
            return Ok(());
        }
        // Postcard takes less than two bytes for each byte of a value.
        let per_message = const { LEAST_CAPACITY / (2 * size_of::<Option<T>>()) };
        const { assert!(2 * size_of::<Option<T>>() <= LEAST_CAPACITY, "a result must fit a message") };
        for items in items.chunks_mut(per_message) {
            let len = self.compose(|body| items.iter_mut().try_for_each(|item| body.value(result(item))))?;
            let mut read = |message: &mut Reader| {
                for own in items.iter_mut().map(result) {
                    *own = own.take().or(message.value()?);
                }
                Ok(())
            };
            self.swap_with_replicas(None, len, &mut read).await?;
        }
        Ok(())
    }
}
