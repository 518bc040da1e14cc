//! Where an interval would not hold: studies with too few rows, and features that say too little.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::inference::plan::interval_rows;
use crate::inference::refill::cells_of;
use crate::numeric::scalar::each;
use crate::types::error::Error;
use crate::types::outcome::{Estimate, Feature, NoInterval};
use crate::types::records::{EmptyCell, Targets};
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use serde::{Deserialize, Serialize};

/// The fewest individuals that each pair of parties must share, and the fewest labelled rows of each party.
const LEAST_OVERLAP: u64 = 15;
const LEAST_LABELLED: u64 = 30;

/// An effect that a small party is too small to detect biases the larger parties' narrow intervals. So the geometric
/// mean of a party's rows and labelled rows must reach this, times log p and the root of the most labelled rows.
const SIZE_FACTOR: f64 = 2.0 / 3.0;

/// The fewest labelled individuals that must differ from the majority in a feature that has one.
const LEAST_CASES: usize = 10;

/// The fewest individuals that a party shares with any other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Overlap {
    individuals: u64,
    peer: usize,
}

/// Marks each target as open or as refused, and says whether any party wants an interval. If so, or if there
/// are tests, it refuses a study that is too thin for them. All parties take part, fitting or not.
pub async fn admit<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    (targets, empty): (Targets<'_>, &[EmptyCell]),
    groups: &[&[usize]],
    features: &mut [Feature],
) -> Result<bool, Error> {
    let PreparedData { layout, .. } = data;
    let (rows, fits) = (interval_rows(&data.options), layout.fitting >> layout.party & 1 == 1);
    let (all, listed) = match targets {
        Targets::All => (0..features.len(), &[][..]),
        Targets::Only(listed) => (0..0, listed),
    };
    let asks = all.len() + listed.len() > 0;
    for target in all.chain(listed.iter().copied()) {
        let refusal = if fits { refusal(data, (features, empty), target) } else { Some(NoInterval::LeftOut) };
        features[target].inference = Some(refusal.map_or(Ok(Estimate { value: 0.0, std_error: 0.0 }), Err));
    }
    let is_asked = asks || data.roles.own_adjusted() > 0 || groups.iter().any(|group| !group.is_empty());
    let (mut anyone_asks, mut asked) = (false, 0u64);
    let note = |party: usize, &(asks, is_asked): &(bool, bool)| {
        anyone_asks |= asks;
        asked |= u64::from(is_asked) << party;
    };
    channel.all_gather(&(asks, is_asked), note).await?;
    let is_asked = |party: usize| asked >> party & 1 == 1;
    if !anyone_asks && groups.is_empty() {
        return Ok(false);
    }

    let labelled = |party| layout.held(party).count(rows.labelled());
    let most = each(layout.fitting).map(labelled).fold(0.0, f64::max);
    let size = SIZE_FACTOR * libm::log(data.features) * libm::sqrt(most);
    for party in each(layout.fitting) {
        let for_size = size * size / size.max(layout.held(party).count(rows));
        let (found, needed) = (labelled(party) as u64, LEAST_LABELLED.max(for_size as u64));
        if found < needed {
            let complete = rows == RowSet::COMPLETE;
            let alone = complete || layout.fitting.count_ones() == 1;
            return Err(if alone {
                Error::TooFewRows { found, needed, complete }
            } else {
                Error::ThinLabels { party, found, needed, asked: is_asked(party) }
            });
        }
    }
    let overlap = |peer| Overlap { individuals: layout.overlap(peer).count(rows) as u64, peer };
    let (own, mut thinnest) =
        (each(layout.fitting).filter(|_| fits).map(overlap).min(), None::<(usize, Overlap)>);
    let compare = |party, overlap: &Option<Overlap>| {
        let bound = thinnest.map_or(LEAST_OVERLAP, |(_, thinnest)| thinnest.individuals);
        thinnest = overlap
            .filter(|overlap| overlap.individuals < bound)
            .map(|overlap| (party, overlap))
            .or(thinnest);
    };
    channel.all_gather(&own, compare).await?;
    if let Some((party, Overlap { individuals, peer })) = thinnest {
        if peer >= channel.endpoint.parties {
            return Err(Error::Protocol { party });
        }
        // The party to leave out comes last: the one that was not asked about, or else that with fewer rows.
        let worth = |party| (is_asked(party), layout.held(party).count(rows));
        let parties = if worth(party) < worth(peer) { [peer, party] } else { [party, peer] };
        return Err(Error::ThinOverlap {
            parties,
            found: individuals,
            needed: LEAST_OVERLAP,
            asked: is_asked(parties[1]),
        });
    }
    Ok(anyone_asks)
}

/// Why a feature's own values rule out an interval.
pub fn refusal(
    data: &PreparedData,
    (features, empty): (&[Feature], &[EmptyCell]),
    feature: usize,
) -> Option<NoInterval> {
    if features[feature].scale == 0.0 {
        return Some(NoInterval::Constant);
    }
    let rows = interval_rows(&data.options).labelled();
    has_few_cases(data, rows, feature, &empty[cells_of(empty, feature)]).then_some(NoInterval::FewCases)
}

/// Whether all but a few rows have one value. Cells that were `empty` do not count.
fn has_few_cases(data: &PreparedData, rows: RowSet, feature: usize, empty: &[EmptyCell]) -> bool {
    let column = &data.block.column(feature)[data.block.within..][..data.layout.own().count(rows) as usize];
    // Boyer and Moore's vote finds the majority's value, if there is a majority.
    let (usual, _) = column.iter().fold((0.0, 0usize), |(leader, lead), &value| match lead {
        0 => (value, 1),
        _ if value == leader => (leader, lead + 1),
        _ => (leader, lead - 1),
    });
    let filled = empty
        .iter()
        .filter(|cell| column.get(cell.row as usize).is_some_and(|&value| value != usual))
        .count();
    let others = column.iter().filter(|&&value| value != usual).count();
    2 * others < column.len() && others < LEAST_CASES + filled
}
