//! The first exchange: the same version and options, builds that can run them, and the limits that suit everyone.

use crate::types::bounds::{MAX_NOISE, WIRE_VERSION};
use crate::types::capabilities::{Capabilities, Capability};
use crate::types::error::Error;
use crate::types::options::{Limits, Options};
use crate::types::records::Records;
use crate::wire::channel::{Channel, LEAST_CAPACITY};
use crate::wire::link::Link;
use crate::wire::message::Kind;
use serde::{Deserialize, Serialize};

/// Follows the version byte in a party's first message.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Hello {
    pub parties: usize,
    pub teams: usize,
    pub options: Options,
    pub limits: Limits,
    /// The longest message body that the sender can take, in bytes.
    pub capacity: u32,
    pub noise: f64,
    pub compare_responses: bool,
    /// Whether the sender's caller has matched the IDs.
    pub holders_lent: bool,
    /// The number of groups to test.
    pub groups: usize,
    pub capabilities: Capabilities,
}

/// The terms that all parties arrive at.
#[derive(Clone, Copy)]
pub struct Agreement {
    pub limits: Limits,
    pub capacity: usize,
    /// The highest noise level of any party.
    pub noise: f64,
    /// Whether every party agrees to compare responses.
    pub compare_responses: bool,
    /// Bit k is set if party k offers to assess the fit.
    #[cfg_attr(not(feature = "assessment"), allow(dead_code))]
    pub assessing: u64,
}

pub async fn agree<L: Link>(
    channel: &mut Channel<'_, L>,
    options: Options,
    limits: Limits,
    records: &Records<'_>,
    (holders_lent, groups, assesses): (bool, usize, bool),
) -> Result<Agreement, Error> {
    let (noise, compare_responses) = (records.privacy.level(), records.compare_responses);
    let capacity = u32::try_from(channel.capacity()).unwrap_or(u32::MAX);
    let own = Hello {
        parties: channel.endpoint.parties,
        teams: channel.endpoint.teams,
        options,
        limits,
        capacity,
        noise,
        compare_responses,
        holders_lent,
        groups,
        capabilities: Capabilities::BUILT.with(Capability::Assessment, assesses),
    };
    let len = channel.compose(|body| body.value(&(WIRE_VERSION, own)))?;
    channel.broadcast(Kind::Hello, len).await?;

    let assessing = u64::from(assesses) << channel.endpoint.party;
    let mut agreed = Agreement { limits, capacity: capacity as usize, noise, compare_responses, assessing };
    for party in channel.peers() {
        let mut message = channel.receive(party, Kind::Hello).await?;
        let version = message.value()?;
        if version != WIRE_VERSION {
            return Err(Error::Version { party, version });
        }
        let hello: Hello = message.only_value()?;
        if own.groups != hello.groups {
            // A build that cannot test is never told of any group.
            Hello { groups: hello.groups, ..own }.check_capabilities(channel.endpoint.party)?;
            Hello { groups: own.groups, ..hello }.check_capabilities(party)?;
        }
        if let Some(option) = own.difference(&hello) {
            return Err(Error::Disagreement { party, option });
        }
        let usable =
            hello.limits.channels > 0 && hello.limits.batch > 0 && hello.capacity as usize >= LEAST_CAPACITY;
        if !usable || !(0.0..=MAX_NOISE).contains(&hello.noise) {
            return Err(Error::Protocol { party });
        }
        hello.check_capabilities(party)?;
        agreed.limits.channels = agreed.limits.channels.min(hello.limits.channels);
        agreed.limits.batch = agreed.limits.batch.min(hello.limits.batch);
        agreed.capacity = agreed.capacity.min(hello.capacity as usize);
        agreed.noise = agreed.noise.max(hello.noise);
        agreed.compare_responses &= hello.compare_responses;
        agreed.assessing |= u64::from(hello.capabilities.has(Capability::Assessment)) << party;
    }
    // Checked last, so that the others have heard of it and name this party too.
    own.check_capabilities(channel.endpoint.party)?;
    Ok(agreed)
}

impl Hello {
    fn check_capabilities(&self, party: usize) -> Result<(), Error> {
        let tests = (self.groups > 0).then_some(Capability::JointTests);
        let lacking =
            self.options.needs().chain(tests).find(|&capability| !self.capabilities.has(capability));
        lacking.map_or(Ok(()), |capability| Err(Error::Unsupported { party, capability }))
    }

    fn difference(&self, other: &Self) -> Option<&'static str> {
        let agreements = [
            ("the number of parties", self.parties == other.parties),
            ("the number of teams", self.teams == other.teams),
            ("the way of matching IDs", self.holders_lent == other.holders_lent),
            ("the number of tests", self.groups == other.groups),
        ];
        let (own, theirs) = (self.options.terms(), other.options.terms());
        let options = own.iter().zip(&theirs).map(|(own, theirs)| (own.0, own.1 == theirs.1));
        agreements.into_iter().chain(options).find_map(|(option, same)| (!same).then_some(option))
    }
}
