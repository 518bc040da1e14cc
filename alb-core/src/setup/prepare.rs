//! From a party's records to the prepared data that all fits run on.

use crate::data::folds;
use crate::data::layout::{CLASSES, COMPLETE, Layout, PARTIAL, RowSet, Totals, UNLABELLED, bounds_len};
use crate::data::patterns::Run;
use crate::data::prepared::PreparedData;
use crate::data::roles::Roles;
use crate::data::timeline::{Moment, PeriodEnd, Timeline};
use crate::inference::plan::interval_rows;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::scalar::each;
use crate::numeric::sort;
use crate::privacy::released::{Block, ReleasedBuffer, RowOrder, stride};
use crate::setup::align::{self, Aligned, align};
use crate::setup::event_times::{self, is_event};
use crate::setup::handshake::Agreement;
use crate::setup::runs::{self, Place, StandIns};
use crate::setup::sample;
use crate::types::bounds::{MAX_BATCH, MAX_PERIODS};
use crate::types::error::Error;
use crate::types::observer::Event;
use crate::types::options::{Estimator, Family, Options};
use crate::types::outcome::{Feature, SampleCounts};
use crate::types::records::{EmptyCell, Records};
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use serde::{Deserialize, Serialize};

/// Stands for the owner of a row that nobody counts. It is no party's index.
const NO_OWNER: u8 = u8::MAX;

/// Around a rounded mean, a constant has deviations that are all alike: their mean is this share of their root mean
/// square, or more.
const ALIKE: f64 = 0.999;

pub struct Setup<'a> {
    pub data: PreparedData<'a>,
    pub counts: SampleCounts,
}

/// The workspace that the prepared data keep.
pub const fn kept(shape: &Shape, options: &Options) -> usize {
    let (folds, extended) = (options.folds, runs::extended(shape.rows, options));
    let timeline = piece::<Moment>(extended) + piece::<PeriodEnd>(MAX_PERIODS);
    let bounds = piece::<u32>(shape.parties * bounds_len(folds));
    total(&[
        piece::<f64>(extended),
        piece::<Run>(runs::most_runs(shape.rows, shape.parties, options)),
        if matches!(options.family, Family::Cox) { timeline } else { 0 },
        piece::<u8>(shape.rows),
        piece::<u32>(shape.parties.saturating_mul(shape.rows)),
        2 * bounds,
        piece::<Totals>(CLASSES * folds),
        piece::<f64>(shape.features),
        Roles::workspace(shape.features),
    ])
}

/// The workspace that is free again after the set-up.
pub const fn temporary(shape: &Shape, options: &Options) -> usize {
    let rows = shape.rows;
    let own = total(&[
        2 * piece::<u32>(rows),
        piece::<u8>(rows),
        piece::<f64>(rows),
        piece::<f64>(sort::room(rows)),
    ]);
    total(&[
        align::workspace(rows),
        own,
        event_times::workspace(rows),
        runs::workspace(rows, shape.parties, options),
    ])
}

pub async fn set_up<'a, L: Link>(
    channel: &mut Channel<'_, L>,
    (options, agreed): (Options, Agreement),
    (records, lent_holders, empty): (Records<'a>, Option<&[u64]>, &mut [EmptyCell]),
    adjusted: &[usize],
    features: &mut [Feature],
    observer: &'a dyn Fn(Event),
    arena: &mut Arena<'a>,
) -> Result<Setup<'a>, Error> {
    let (party, parties) = (channel.endpoint.party, channel.endpoint.parties);
    let (rows, folds, bounds_len) = (records.ids.len(), options.folds, bounds_len(options.folds));
    let mut response = ReleasedBuffer::zeroed(arena.take(runs::extended(rows, &options)));
    let all_runs = arena.take::<Run>(runs::most_runs(rows, parties, &options));
    let survival = options.family == Family::Cox;
    let moments = arena.zeroed::<Moment>(if survival { response.released().len() } else { 0 });
    let periods = arena.take::<PeriodEnd>(if survival { MAX_PERIODS } else { 0 });
    let owners = arena.take::<u8>(rows);
    let shared_rows = arena.take::<u32>(parties * rows);
    let shared_bounds = arena.zeroed::<u32>(parties * bounds_len);
    let held_bounds = arena.zeroed::<u32>(parties * bounds_len);
    let totals = arena.zeroed::<Totals>(CLASSES * folds);
    let noise = arena.take(features.len());
    let mut roles = Roles::new(features.len(), adjusted, arena);
    let mut arena = arena.temporary();

    let aligned = align(channel, (options.family, agreed), &records, lent_holders, &mut arena).await?;
    let (mut counts, all_features) = roll_call(channel, &aligned, features.len(), &mut roles).await?;
    let individuals = Individuals { aligned: &aligned, fitting: counts.fitting };

    let (order, dealt) = (arena.take::<u32>(rows), arena.take::<u8>(rows));
    let id = |row: usize| records.ids[aligned.by_id[row] as usize].halves()[1];
    let has_event = |row: usize| {
        let y = aligned.response.released()[row];
        if survival { is_event(y) } else { y == 1.0 }
    };
    let events = (options.family != Family::Gaussian).then_some(&has_event as &dyn Fn(usize) -> bool);
    folds::deal(
        (options.seed, folds),
        &|row| individuals.pattern(row),
        &id,
        events,
        (order, dealt),
        &mut |members| {
            let (holders, labelled) = individuals.pattern(members[0] as usize);
            if individuals.owner(members[0] as usize) == Some(party) {
                observer(Event::Pattern { holders: holders & counts.fitting, labelled, rows: members.len() });
            }
        },
        arena.temporary().take(sort::room(rows)),
    );
    let group = |row: usize| individuals.class(row) * folds + usize::from(dealt[row]);
    sort::by_key(
        order,
        &|row| [group(row) as u64, individuals.pattern(row).0],
        arena.temporary().take(sort::room(rows)),
    );

    for (place, row) in order.iter().map(|&row| row as usize).enumerate() {
        owners[place] = individuals.owner(row).map_or(NO_OWNER, |owner| owner as u8);
        response.copy(place, aligned.response.released(), row);
    }
    for other in each(counts.fitting | 1 << party) {
        let bounds = &mut shared_bounds[other * bounds_len..][..bounds_len];
        let shared = (0..).zip(&*order).filter(|&(_, &row)| aligned.holders[row as usize] >> other & 1 == 1);
        for (slot, (place, &row)) in shared_rows[other * rows..].iter_mut().zip(shared) {
            *slot = place;
            bounds[group(row as usize) + 1] += 1;
        }
        (1..bounds_len).for_each(|end| bounds[end] += bounds[end - 1]);
    }

    let own_bounds = &shared_bounds[party * bounds_len..][..bounds_len];
    share_sizes(channel, own_bounds, held_bounds).await?;
    let is_owned = |place: usize| usize::from(owners[place]) == party;
    let mut timeline = Timeline::default();
    if survival {
        // A fit of the complete cases has only their events.
        let only_complete = options.estimator == Estimator::CompleteCase;
        let counts = |place| {
            is_owned(place) && (!only_complete || individuals.class(order[place] as usize) == COMPLETE)
        };
        let times = response.released().part(0..rows);
        timeline.periods =
            event_times::place(channel, times, &counts, &mut moments[..rows], periods, &mut arena).await?;
        (0..rows).for_each(|row| response.update(row, |y| if y.is_nan() { y } else { is_event(y).into() }));
    }
    let owned = (0..rows).filter(|&place| is_owned(place)).map(|place| (place, group(order[place] as usize)));
    let (response_mean, response_scale) =
        standardize_response(channel, options.family, (&mut response, rows), owned, totals).await?;

    let labelled =
        order.iter().map(|&row| row as usize).take_while(|&row| individuals.class(row) != UNLABELLED);
    let place =
        |row: usize| Place { holders: aligned.holders[row] & counts.fitting, fold: dealt[row].into() };
    let places = labelled.map(place);
    let mut run_count = runs::cut(channel, counts.fitting, places.clone(), all_runs, &mut arena).await?;
    let unheld = places.enumerate().filter(|&(row, place)| place.holders == 0 && is_owned(row));
    let stand_ins = StandIns {
        first_row: stride(rows, false),
        response: &mut response,
        moments,
        runs: &mut all_runs[run_count..],
    };
    let stand_ins =
        stand_ins.gather(channel, &options, unheld.map(|(row, place)| (row, place.fold)), &mut arena).await?;
    if counts.fitting.trailing_zeros() as usize == party {
        run_count += stand_ins;
    }
    (timeline.moments, timeline.is_whole) = (moments, stand_ins == 0);

    let place_of = arena.take::<u32>(rows);
    (0..).zip(&*order).for_each(|(place, &row)| place_of[aligned.by_id[row as usize] as usize] = place);
    empty.iter_mut().for_each(|cell| cell.row = place_of[cell.row as usize]);

    let order = RowOrder { by_id: aligned.by_id, for_fit: order };
    let privacy = (records.privacy, options.exact_within);
    let room = arena.take(rows);
    let block = Block::prepare((records.ids, records.values), &order, privacy, features, noise, room)?;
    let layout = Layout {
        party,
        rows,
        folds,
        fitting: counts.fitting,
        response: response.into_released(),
        response_mean,
        response_scale,
        owners,
        shared_rows,
        shared_bounds,
        held_bounds,
        totals,
    };
    counts.individuals = layout.totals.iter().map(|totals| totals.count).sum::<f64>() as u64;
    counts.labelled = layout.totals_of(RowSet::LABELLED).count as u64;
    counts.complete = layout.totals_of(RowSet::COMPLETE).count as u64;
    let analysed = interval_rows(&options).labelled();
    observer(Event::Analysed { places: place_of, count: layout.own().count(analysed) as usize });
    let mut data = PreparedData {
        block,
        layout,
        runs: &all_runs[..run_count],
        timeline,
        roles,
        options,
        features: all_features,
        noise: agreed.noise,
        sample_rows: 0.0,
        observer,
    };
    data.sample_rows = sample::usable_rows(channel, &data, room).await?;
    Ok(Setup { data, counts })
}

/// This party's individuals in the order of their IDs, once it is known which parties fit.
struct Individuals<'a> {
    aligned: &'a Aligned<'a>,
    fitting: u64,
}

impl Individuals<'_> {
    /// The fitting holders, or all holders where none fits, and whether there is a response.
    fn pattern(&self, row: usize) -> (u64, bool) {
        let holders = self.aligned.holders[row];
        let holders = if holders & self.fitting == 0 { holders } else { holders & self.fitting };
        (holders, !self.aligned.response.released()[row].is_nan())
    }

    fn class(&self, row: usize) -> usize {
        match self.pattern(row) {
            (_, false) => UNLABELLED,
            (holders, true) if holders == self.fitting => COMPLETE,
            _ => PARTIAL,
        }
    }

    /// The party that counts an individual. Nobody counts one with neither a response nor a fitting holder.
    fn owner(&self, row: usize) -> Option<usize> {
        let (holders, labelled) = self.pattern(row);
        (labelled || holders & self.fitting != 0).then_some(holders.trailing_zeros() as usize)
    }
}

/// A party's answer to the roll call.
#[derive(Serialize, Deserialize)]
enum Role {
    /// It shares no individual with any other.
    Isolated,
    /// It has no features, or no labelled rows.
    LeftOut,
    Fits {
        features: u32,
        adjusted: u32,
    },
}

/// Learns which parties fit and how many features they have, and refuses a party that shares nobody.
async fn roll_call<L: Link>(
    channel: &mut Channel<'_, L>,
    aligned: &Aligned<'_>,
    features: usize,
    roles: &mut Roles<'_>,
) -> Result<(SampleCounts, f64), Error> {
    let own = 1 << channel.endpoint.party;
    let overlap =
        |party: usize| aligned.holders.iter().filter(|&&holders| holders >> party & 1 == 1).count() as u32;
    let mut counts = SampleCounts {
        overlaps: (0..channel.endpoint.parties).map(overlap).collect(),
        own_labelled: aligned.response.released().iter().filter(|y| !y.is_nan()).count() as u32,
        differing_responses: aligned.differing_responses,
        ..SampleCounts::default()
    };
    let isolated = channel.endpoint.parties > 1 && aligned.holders.iter().all(|&holders| holders == own);
    let role = if isolated {
        Role::Isolated
    } else if counts.own_labelled > 0 && features > 0 {
        Role::Fits { features: features as u32, adjusted: roles.own_adjusted() as u32 }
    } else {
        Role::LeftOut
    };
    let (mut alone, mut all_features) = (None, 0.0);
    let note = |party: usize, role: &Role| match *role {
        Role::Isolated => alone = alone.or(Some(party)),
        Role::LeftOut => {}
        Role::Fits { features, adjusted } => {
            roles.adjusted += f64::from(adjusted);
            counts.fitting |= 1 << party;
            all_features += f64::from(features);
        }
    };
    channel.all_gather(&role, note).await?;
    match alone {
        Some(party) => Err(Error::Isolated { party }),
        None if counts.fitting == 0 => Err(Error::NothingToFit),
        None => Ok((counts, all_features)),
    }
}

/// Tells every party how many rows the others have in each class and fold.
async fn share_sizes<L: Link>(
    channel: &mut Channel<'_, L>,
    own: &[u32],
    all: &mut [u32],
) -> Result<(), Error> {
    let bounds: heapless::Vec<u32, { bounds_len(MAX_BATCH) }> = own.iter().copied().collect();
    channel
        .all_gather(&bounds, |party, bounds| {
            all[party * own.len()..][..own.len()]
                .iter_mut()
                .zip(bounds)
                .for_each(|(slot, &bound)| *slot = bound);
        })
        .await
}

/// Standardizes a numeric response over all labelled individuals, fills in the totals, and returns its mean and scale.
/// `owned` lists the rows that this party counts, with their groups.
async fn standardize_response<L: Link>(
    channel: &mut Channel<'_, L>,
    family: Family,
    (response, rows): (&mut ReleasedBuffer<'_>, usize),
    owned: impl Iterator<Item = (usize, usize)> + Clone,
    totals: &mut [Totals],
) -> Result<(f64, f64), Error> {
    let values = response.released();
    let labelled = owned.clone().map(|(row, _)| values[row]).filter(|y| !y.is_nan());
    let mut all = [Totals { count: labelled.clone().count() as f64, sum: labelled.sum(), squares: 0.0 }];
    channel.sum(&mut all).await?;
    let numeric = family == Family::Gaussian;
    let (count, mean) = (all[0].count, if numeric { all[0].sum / all[0].count } else { 0.0 });

    for (row, group) in owned {
        let y = if values[row].is_nan() { 0.0 } else { values[row] - mean };
        totals[group].add(y);
    }
    channel.sum(totals).await?;

    let (excess, squares) =
        totals.iter().fold((0.0, 0.0), |(a, b), Totals { sum, squares, .. }| (a + sum, b + squares));
    let scale = if numeric { libm::sqrt(squares / count) } else { 1.0 };
    if !(mean + scale).is_finite() {
        return Err(Error::NotFinite { feature: None });
    }
    if numeric && (excess / count).abs() >= ALIKE * scale {
        return Err(Error::ConstantResponse);
    }
    totals.iter_mut().for_each(|Totals { sum, squares, .. }| {
        (*sum, *squares) = (*sum / scale, *squares / (scale * scale))
    });
    for row in 0..rows {
        response.update(row, |y| if y.is_nan() { 0.0 } else { (y - mean) / scale });
    }
    Ok((mean, scale))
}
