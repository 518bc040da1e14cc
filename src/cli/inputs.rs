//! Reads this process's files, side by side. A file that is split into blocks changes who the parties are.

use super::running::Running;
use super::store::Store;
use crate::flags::args::PredictArgs;
use crate::formats::file::party_name;
use crate::job::roster::Roster;
use crate::model::part::Part;
use crate::table::new_data::NewData;
use crate::table::training::Table;
use crate::transport::drive::guard;
use crate::transport::runner::Runner;
use crate::transport::threads::parallel_map;
use crate::types::error::Error;
use crate::types::input_error::InputError;
use crate::types::names::printable;
use crate::types::reading::ReadOptions;
use std::path::{Path, PathBuf};

/// This many bytes are read before a second thread would pay.
const QUICKLY_READ: u64 = 1 << 19;

/// The tables of this process's `files`. Blocks are looked for only where one file has all the features.
pub(super) fn tables(
    running: &Running,
    runner: &impl Runner,
    store: &impl Store,
    roster: &Roster,
    files: &[PathBuf],
    options: &ReadOptions,
) -> Result<Vec<Table>, Error> {
    let own = roster.own(files);
    refuse_folders(store, own)?;
    let outsized = outsized(running, runner, own);
    let inputs = parallel_map(own.iter().collect(), running.threads, |file| {
        let options = ReadOptions { read_ahead: outsized(file), ..options.clone() };
        guard(format_args!("party '{}'", party_name(file)), || store.input(file, &party_name(file), &options))
    })?;
    let inputs = all_or_every_refusal(inputs.into_iter().collect::<Result<_, _>>()?)?;
    let with_features = inputs.iter().filter(|input| roster.team() == 0 && input.has_features());
    let with_features = runner.gather_everywhere(with_features.map(drop).collect())?.len();
    let find = with_features == 1 && files.len() == roster.names().len();
    let tables = parallel_map(inputs.into_iter().zip(own).collect(), running.threads, |(input, file)| {
        guard(format_args!("party '{}'", party_name(file)), || input.into_blocks(find, roster.names()))
    })?;
    Ok(all_or_every_refusal(tables.into_iter().collect::<Result<_, _>>()?)?.into_iter().flatten().collect())
}

/// The model parts that this process's files are for, each with its data.
pub(super) fn new_data(
    running: &Running,
    runner: &impl Runner,
    store: &impl Store,
    roster: &Roster,
    args: &PredictArgs,
) -> Result<Vec<(Part, String, NewData)>, Error> {
    args.reading.check(roster.names())?;
    // Further teams would have nothing to share.
    let files = if roster.team() == 0 { roster.own(&args.files) } else { &[] };
    refuse_folders(store, files)?;
    let mut parts = Vec::new();
    for file in files {
        let own = store.model(&args.model).parts_for_file(&party_name(file), roster.names())?;
        parts.extend(own.into_iter().map(|part| (part, file)));
    }
    let (outsized, options) = (outsized(running, runner, files), args.reading.options(roster.names()));
    let read = parallel_map(parts, running.threads, |(part, file)| {
        let loose_ids = options.loose_ids || part.loose_ids;
        let options = ReadOptions { read_ahead: outsized(file), loose_ids, ..options.clone() };
        let party = party_name(file);
        store.new_data(file, &party, &part.encoding, &options).map(|data| (part, party, data))
    })?;
    Ok(all_or_every_refusal(read)?)
}

/// The roster of all processes' parties. `own` has this one's, each with the party of its file.
pub(super) fn split_roster<'a>(
    runner: &impl Runner,
    roster: &Roster,
    own: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<Roster, Error> {
    let own = own.filter(|_| roster.team() == 0).map(|(block, party)| (block.to_owned(), party.to_owned()));
    roster.split(runner.gather_everywhere(own.collect())?)
}

fn all_or_every_refusal<T>(outcomes: Vec<Result<T, InputError>>) -> Result<Vec<T>, InputError> {
    let mut all = Vec::new();
    let refusals = outcomes.into_iter().filter_map(|outcome| outcome.map(|one| all.push(one)).err());
    InputError::join(refusals).map(|()| all)
}

/// A folder in place of its files is an easy slip, and the system's message does not say what to do.
fn refuse_folders(store: &impl Store, files: &[PathBuf]) -> Result<(), Error> {
    files.iter().find(|file| store.on_disk(file).is_some_and(Path::is_dir)).map_or(Ok(()), |folder| {
        let name = printable(&folder.to_string_lossy());
        let pattern = Path::new(&name).join("*.csv");
        Err(Error::Usage(format!("{name} is a folder: name each party's file, as in {}", pattern.display())))
    })
}

/// Tells the files that would keep their thread busy while other cores have nothing left to read.
fn outsized(running: &Running, runner: &impl Runner, files: &[PathBuf]) -> impl Fn(&Path) -> bool + Sync {
    let size = |file: &Path| file.metadata().map_or(0, |file| file.len());
    let cores = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(running.threads.unwrap_or(usize::MAX));
    // Ranks cannot see how many of them share a node's cores.
    let cores = if runner.processes() > 1 { 1 } else { cores as u64 };
    let share = files.iter().map(|file| size(file)).sum::<u64>() / cores.max(1);
    move |file| size(file) > share + share / 4 + QUICKLY_READ
}
