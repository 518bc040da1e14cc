//! Chooses how much work is kept in hand, and by how many teams. Neither changes a bit of the results.

use super::prepared::Party;
use crate::transport::port::CHANNELS;
use crate::transport::runner::Share;
use crate::types::error::Error;
use crate::types::settings::{Infer, Settings};
use alb_core::{EmptyCell, Limits, MAX_BATCH, Shape};

/// The fastest limits first, then those for when memory is short.
const LIMITS: [Limits; 4] = [
    Limits { channels: CHANNELS, batch: MAX_BATCH },
    Limits { channels: 2, batch: 10 },
    Limits { channels: 1, batch: 5 },
    Limits::SMALLEST,
];

/// Each team copies the records, and only many intervals keep more than a few busy.
const MOST_TEAMS: usize = 64;
const MOST_TEAMS_UNASKED: usize = 8;

/// Under this many cells, a fit is over before a second team has paid for its set-up.
const CELLS_FOR_TEAMS: usize = 50_000;

/// Needs below this are taken to fit, which spares small jobs the look at the system.
const SURELY_FREE: usize = 16 << 20;

/// A party may keep this many bytes for its features' problems, however small its block.
const ALWAYS_LEAN: usize = 32 << 20;

/// Beyond that, it may keep one number for this many of its values.
const VALUES_PER_STATE: usize = 3;

/// What a seat holds for each row beside the core's memory: the digest of its ID, and its response.
const NUMBERS_PER_ROW: usize = 3;

/// The room that a row's entry in a message of IDs takes.
const NUMBERS_PER_ID: usize = 3;

/// Messages take memory for each other holder of a row. The overlaps are not known yet, so this many are assumed.
const OTHER_HOLDERS: usize = 2;

pub(crate) struct Plan {
    pub limits: Limits,
    pub teams: usize,
}

pub(crate) fn plan(
    locals: &[Party],
    parties: usize,
    settings: &Settings,
    share: Share,
    check_only: bool,
    free_memory: impl FnOnce() -> usize,
) -> Result<Plan, Error> {
    let cells: usize = locals.iter().map(|local| local.table.values.len()).sum();
    let workers = locals.iter().filter(|local| !local.table.features.is_empty()).count().max(1);
    let wanted_teams = match (share, settings.threads) {
        // A table without rows stands for a remote party, which cannot be copied.
        _ if check_only || locals.iter().any(|local| local.table.ids.is_empty()) => 1,
        (Share::One { .. }, _) => 1,
        (Share::Everything, Some(threads)) => threads / workers,
        (Share::Everything, None) if cells < CELLS_FOR_TEAMS => 1,
        (Share::Everything, None) => {
            (std::thread::available_parallelism().map_or(1, usize::from) / workers).min(MOST_TEAMS_UNASKED)
        }
    };
    let wanted_teams = wanted_teams.clamp(1, MOST_TEAMS);

    let filled = |Party { table, .. }: &Party| {
        (0..table.features.len()).map(|feature| table.filled_rows(feature).count()).sum::<usize>()
    };
    let with_intervals = locals.iter().filter(|_| settings.debiases());
    let empty_cells = with_intervals.map(filled).sum::<usize>() * size_of::<EmptyCell>();
    let per_team = |limits| {
        let each = locals.iter().map(|local| bytes(local, parties, limits, settings));
        each.fold(empty_cells, usize::saturating_add)
    };
    // Further channels let parties work at the same time, which they cannot on one thread.
    let alone = settings.threads == Some(1) && matches!(share, Share::Everything);
    let choices = LIMITS.map(|Limits { channels, batch }| Limits {
        channels: if alone { 1 } else { channels },
        batch: batch.min(most_at_once(locals, settings)),
    });
    let small = per_team(choices[0]).saturating_mul(wanted_teams) < SURELY_FREE;
    let free = if small { usize::MAX } else { free_memory() };
    let more = |limits| per_team(limits).saturating_sub(cells * size_of::<f64>());
    // Speed gets half of what is free at most. Ranks may all share one limit.
    let spare = match share {
        Share::Everything => free / 2,
        Share::One { teams, .. } => free / 2 / (parties * teams),
    };
    let affordable =
        |limits| more(limits) <= spare && locals.iter().all(|local| is_lean(local, limits, settings));
    let limits = choices.into_iter().find(|&limits| affordable(limits)).unwrap_or(Limits::SMALLEST);
    if more(limits) > free {
        let what = match locals {
            [local] => format!("party '{}'", local.table.name),
            _ => "the fit".into(),
        };
        return Err(Error::Memory {
            what: format!("{} MB are free, and {what}", free / 1_000_000),
            bytes: more(limits),
        });
    }
    let teams = match share {
        Share::One { teams, .. } => teams,
        Share::Everything => {
            wanted_teams.min(1 + spare.saturating_sub(more(limits)) / per_team(limits).max(1))
        }
    };
    Ok(Plan { limits, teams })
}

/// The problems that a batch can come to hold: a path's folds, or the intervals of all parties.
fn most_at_once(locals: &[Party], settings: &Settings) -> usize {
    let intervals = match &settings.infer {
        _ if !settings.tests.is_empty() => MAX_BATCH,
        Infer::None => 0,
        Infer::Features(names) => {
            names.len().max(locals.iter().map(|local| local.selection.targets.len()).sum())
        }
        Infer::All => MAX_BATCH,
    };
    intervals.max(settings.options.folds)
}

fn bytes(local: &Party, parties: usize, limits: Limits, Settings { options, tests, .. }: &Settings) -> usize {
    let shape = Shape { rows: local.table.ids.len(), features: local.table.features.len(), parties, limits };
    let room = if tests.is_empty() { 0 } else { shape.test_room_len() };
    let room = room.saturating_add(shape.assessment_room_len(options));
    let lent = shape.values_len(options).saturating_add(shape.workspace_len(options)).saturating_add(room);
    let in_a_sweep = limits.channels * limits.batch.max(options.folds);
    let under_way = (parties - 1).min(OTHER_HOLDERS) * (NUMBERS_PER_ID + in_a_sweep);
    let numbers = lent.saturating_add(shape.rows.saturating_mul(NUMBERS_PER_ROW + under_way));
    numbers.saturating_mul(size_of::<f64>())
}

/// Whether the solver's state stays small beside the party's values. It grows with the features and the problems
/// solved at once, so on a table of few rows and many features it could be far larger.
fn is_lean(Party { table, .. }: &Party, limits: Limits, settings: &Settings) -> bool {
    let shape = Shape { rows: 0, features: table.features.len(), parties: 1, limits };
    let holds_just_the_folds = limits.channels == 1 && limits.batch <= settings.options.folds;
    holds_just_the_folds
        || shape.workspace_len(&settings.options)
            <= (table.values.len() / VALUES_PER_STATE).max(ALWAYS_LEAN / size_of::<f64>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::training::Table;
    use alb_core::Options;

    /// Without many intervals, a batch holds only the folds.
    const TUNING: Limits = Limits { channels: CHANNELS, batch: Options::DEFAULT.folds };

    fn party(rows: usize, features: usize) -> [Party; 1] {
        let table = Table::from_matrix(
            "tall",
            (0..rows).map(|row| row.to_string()).collect(),
            (0..features).map(|feature| format!("x{feature}")).collect(),
            (0..rows * features).map(|cell| cell as f64).collect(),
            None,
        );
        [Party::new(0, table.unwrap(), 0.0, &Settings::default())]
    }

    #[test]
    fn a_short_wide_block_keeps_fewer_intervals_in_hand() {
        let locals = party(10, 12_000);
        let with = |infer| {
            let settings = Settings { infer, ..Settings::default() };
            plan(&locals, 3, &settings, Share::Everything, false, || usize::MAX).unwrap().limits
        };
        assert_eq!(with(Infer::None), TUNING);
        assert_eq!(with(Infer::Features(vec!["x1".into()])), TUNING);
        assert_eq!(with(Infer::All), LIMITS[1]);
    }

    #[test]
    fn short_memory_costs_teams_first_and_then_limits() {
        let locals = party(50_000, 1);
        let settings = Settings { threads: Some(4), ..Settings::default() };
        let with = |free| {
            plan(&locals, 8, &settings, Share::Everything, false, || free)
                .map(|plan| (plan.limits, plan.teams))
        };
        let need = |limits| bytes(&locals[0], 8, limits, &settings);
        assert_eq!(with(usize::MAX).unwrap(), (TUNING, 4));
        assert_eq!(with(2 * need(TUNING)).unwrap(), (TUNING, 1));
        assert_eq!(with(need(Limits::SMALLEST)).unwrap(), (Limits::SMALLEST, 1));
        let refusal = with(2_000_000).unwrap_err().to_string();
        assert!(refusal.starts_with("not enough memory: 2 MB are free, and party 'tall' needs"), "{refusal}");
    }
}
