//! Sweeps: each party in turn improves its own coefficients, and sends the others the change of its predictor.

use crate::data::prepared::PreparedData;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::kernels::{STRIPE, TILE_VECTORS};
use crate::numeric::scalar::each;
use crate::privacy::released::Predictor;
use crate::solver::state::descent;
use crate::solver::state::{ProblemState, busy};
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::observer::Event;
use crate::types::options::Limits;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::message::Kind;

/// Takes a batch's lanes through sweeps.
pub struct Sweeper<'a> {
    data: &'a PreparedData<'a>,
    /// The most lanes whose moves travel in one message.
    pub per_message: usize,
    /// One for each of the lanes that move at once.
    pub changes: heapless::Vec<Predictor<'a>, MAX_BATCH>,
    /// Room for as many stripes of rows as a tile has vectors.
    stripes: &'a mut [f64],
    /// The groups in which the busy lanes take their turns. A batch that runs alone needs several to keep several
    /// parties busy.
    pub groups: usize,
    /// Whether the observer hears of the first lane's tight sweeps.
    pub watched: bool,
}

const fn stripes_len(height: usize) -> usize {
    TILE_VECTORS * if height < STRIPE { height } else { STRIPE }
}

fn any_busy(lanes: &[ProblemState]) -> bool {
    lanes.iter().any(ProblemState::is_busy)
}

impl<'a> Sweeper<'a> {
    pub const fn workspace(height: usize, lanes: usize, limits: Limits) -> usize {
        total(&[
            piece::<f64>(stripes_len(height)),
            piece::<f64>(height).saturating_mul(limits.at_once(lanes)),
        ])
    }

    pub fn new(data: &'a PreparedData<'a>, lanes: usize, limits: Limits, arena: &mut Arena<'a>) -> Self {
        let height = data.block.height();
        let changes = (0..limits.at_once(lanes)).map(|_| Predictor::new(arena, height)).collect();
        let stripes = arena.take(stripes_len(height));
        Self { data, per_message: limits.batch, changes, stripes, groups: 1, watched: false }
    }

    /// Brings the busy lanes' residuals up to their coefficients, which all parties may have changed at once.
    pub async fn exchange<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        lanes: &mut [ProblemState<'a>],
    ) -> Result<(), Error> {
        self.make_moves(channel, lanes, |data, lanes, _| descent::jump(data, lanes)).await?;
        self.receive_moves(channel, lanes, !(1 << self.data.layout.party)).await
    }

    /// Sweeps until every busy lane rests or has failed. While one group of lanes is with the later parties, this
    /// party takes its turn on the next.
    pub async fn settle<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        lanes: &mut [ProblemState<'a>],
    ) -> Result<(), Error> {
        let end = lanes.iter().rposition(ProblemState::is_busy).map_or(0, |last| last + 1);
        let size = end.div_ceil(self.groups).max(1);
        let later = u64::MAX << self.data.layout.party << 1;
        let mut under_way = [false; MAX_BATCH];
        loop {
            for (index, group) in lanes[..end].chunks_mut(size).enumerate() {
                if under_way[index] {
                    // After this, all parties know each lane's largest violation, and so whether it goes on.
                    self.receive_moves(channel, group, later).await?;
                    if index == 0 {
                        self.report(&group[0], None);
                    }
                    busy(group).for_each(ProblemState::close_sweep);
                }
                under_way[index] = any_busy(group);
                if under_way[index] {
                    self.take_turn(channel, group).await?;
                }
            }
            if !under_way.contains(&true) {
                return Ok(());
            }
        }
    }

    /// Tells the observer of the first lane's violation in a tight solve: the given one, or its last sweep's.
    pub fn report(&self, first: &ProblemState, violation: Option<f64>) {
        if let Some(violation) = first.tight_violation(violation).filter(|_| self.watched) {
            (self.data.observer)(Event::Sweep { violation });
        }
    }

    /// Hears the earlier parties, and makes this party's move.
    async fn take_turn<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        lanes: &mut [ProblemState<'a>],
    ) -> Result<(), Error> {
        busy(lanes).for_each(|lane| _ = lane.take_violation());
        self.receive_moves(channel, lanes, (1 << self.data.layout.party) - 1).await?;
        // A move carries this party's own violation, so the earlier parties' is set aside meanwhile.
        let earlier: heapless::Vec<_, MAX_BATCH> = busy(lanes).map(ProblemState::take_violation).collect();
        self.make_moves(channel, lanes, descent::visit).await?;
        busy(lanes).zip(earlier).for_each(|(lane, earlier)| lane.note_violation(earlier));
        Ok(())
    }

    /// Moves the busy lanes and sends their changes, as many at a time as there is room for.
    async fn make_moves<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        lanes: &mut [ProblemState<'a>],
        make: fn(&PreparedData, &mut [ProblemState], &mut [f64]),
    ) -> Result<(), Error> {
        channel.begin_round()?;
        for lanes in lanes.chunks_mut(self.changes.len()) {
            self.swap_changes(lanes);
            make(self.data, lanes, self.stripes);
            self.send_moves(channel, lanes).await?;
            self.swap_changes(lanes);
        }
        Ok(())
    }

    fn swap_changes(&mut self, lanes: &mut [ProblemState<'a>]) {
        lanes.iter_mut().zip(&mut self.changes).for_each(|(lane, change)| lane.swap_change(change));
    }

    async fn send_moves<L: Link>(
        &self,
        channel: &mut Channel<'_, L>,
        lanes: &mut [ProblemState<'_>],
    ) -> Result<(), Error> {
        for lanes in lanes.chunks_mut(self.per_message).filter(|lanes| any_busy(lanes)) {
            let has_peers = channel.peers().next().is_some();
            let moves: heapless::Vec<_, MAX_BATCH> =
                busy(lanes).map(|lane| lane.close_move(self.data, has_peers)).collect();
            channel.traffic.sweeps += moves.len() as u64;
            for peer in channel.peers() {
                let len = channel.compose(|body| {
                    busy(lanes)
                        .zip(&moves)
                        .try_for_each(|(lane, outgoing)| lane.write_move(self.data, peer, outgoing, body))
                })?;
                channel.send(peer, Kind::Sweep, len).await?;
            }
            busy(lanes).zip(&moves).for_each(|(lane, sent)| lane.keep_unsent(self.data, sent));
        }
        Ok(())
    }

    async fn receive_moves<L: Link>(
        &self,
        channel: &mut Channel<'_, L>,
        lanes: &mut [ProblemState<'_>],
        senders: u64,
    ) -> Result<(), Error> {
        for lanes in lanes.chunks_mut(self.per_message).filter(|lanes| any_busy(lanes)) {
            for peer in each(senders & channel.members) {
                let mut message = channel.receive(peer, Kind::Sweep).await?;
                busy(lanes).try_for_each(|lane| lane.read_move(self.data, peer, &mut message))?;
                message.finish()?;
            }
        }
        Ok(())
    }
}
