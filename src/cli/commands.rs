//! `fit`, `check` and `predict`, from files to files.

use super::new_keys::NewKeys;
use super::progress::Meter;
use super::running::Running;
use super::store::Store;
use super::{inputs, screen};
use crate::api::device::remotes;
use crate::flags::args::{FitArgs, JobArgs, PredictArgs};
use crate::formats::file::party_name;
use crate::job::predict;
use crate::job::roster::Roster;
use crate::job::run::Job;
use crate::model::part::Part;
use crate::output::run::Run;
use crate::output::{folder, tables};

use crate::table::training::Table;
use crate::transport::device::connection::Device;
use crate::transport::runner::{Runner, Share};
use crate::types::error::Error;
use crate::types::predictions::Predictions;
use crate::types::results::Results;
use crate::types::settings::Settings;
use std::path::{Path, PathBuf};

pub(super) fn party_names(files: &[PathBuf]) -> Vec<String> {
    files.iter().map(|file| party_name(file)).collect()
}

pub(super) fn fit(
    running: &Running,
    FitArgs { out, job }: &FitArgs,
    runner: &impl Runner,
    store: &impl Store,
) -> Result<(), Error> {
    let (mut roster, mut settings) = prepare(running, job, runner)?;
    let (leads, keys) = (roster.team() == 0, settings.noise.keys.clone());
    let documents =
        if runner.process() == 0 { folder::documents(!settings.tests.is_empty()) } else { Vec::new() };
    let check_folder = |parties: Vec<String>| {
        if leads && let Some(out) = store.on_disk(out) {
            folder::check_folder(out, &documents, &parties, keys.chosen_folder())
        } else {
            Ok(())
        }
    };
    check_folder(party_names(roster.own(&job.files)))?;
    let meter = Meter::new(&running.voice);
    let (tables, devices) = read(running, job, &mut roster, &mut settings, runner, store)?;
    if tables.iter().any(|table| table.name != table.source()) {
        check_folder(tables.iter().map(|table| table.name.clone()).collect())?;
    }
    let new_keys = NewKeys::expect(&roster, &tables[..tables.len() - devices.len()], &settings.noise);
    let control = running.control.clone().watched_by(move |at| meter.show(at.stage, at.done, at.total));
    let settings = Settings { control, ..settings };
    let fitted =
        Job { runner, roster: &roster, settings: &settings, remotes: &remotes(&devices) }.fit(tables);
    // The meter goes with them, and clears its bar.
    drop(settings);
    new_keys.announce(running);

    finish_fit(running, runner, store, fitted?, &job.response, out)
}

/// Saves a fit, and sums it up.
pub(super) fn finish_fit(
    running: &Running,
    runner: &impl Runner,
    store: &impl Store,
    (mut results, parts): (Option<Results>, Vec<Part>),
    response: &str,
    out: &Path,
) -> Result<(), Error> {
    results.iter_mut().for_each(|results| warn(running, results));
    let run = results.as_ref().map(|results| Run { results, response, command: &running.words });
    store.keep_fit(runner, out, run, &parts)?;
    let Some(run) = run else { return Ok(()) };
    running
        .voice
        .notes(run.results.parties.iter().map(|party| (&party.name, &party.notes)), Some("summary.json"));
    running.voice.show(&screen::fit(&run, store.on_disk(out)))
}

pub(super) fn check(
    running: &Running,
    job: &JobArgs,
    runner: &impl Runner,
    store: &impl Store,
) -> Result<(), Error> {
    let (mut roster, mut settings) = prepare(running, job, runner)?;
    let (tables, devices) = read(running, job, &mut roster, &mut settings, runner, store)?;
    let new_keys = NewKeys::expect(&roster, &tables[..tables.len() - devices.len()], &settings.noise);
    let checked =
        Job { runner, roster: &roster, settings: &settings, remotes: &remotes(&devices) }.check(tables);
    new_keys.announce(running);
    let mut results = checked?;
    results.iter_mut().for_each(|results| warn(running, results));
    results.map_or(Ok(()), |results| running.voice.show(&screen::check(&results)))
}

pub(super) fn predict(
    running: &Running,
    args: &PredictArgs,
    runner: &impl Runner,
    store: &impl Store,
) -> Result<(), Error> {
    let roster = Roster::new(runner, &party_names(&args.files))?;
    if runner.process() == 0
        && let Some(out) = store.on_disk(&args.out)
    {
        folder::check_file(out, tables::PREDICTIONS_SIGNATURE)?;
    }
    let (parts, data): (Vec<_>, Vec<_>) = inputs::new_data(running, runner, store, &roster, args)?
        .into_iter()
        .map(|(part, file, data)| ((part, file), data))
        .unzip();
    let roster =
        inputs::split_roster(runner, &roster, parts.iter().map(|(part, file)| (&*part.party, &**file)))?;
    parts.iter().try_for_each(|(part, _)| args.extras.check(part))?;
    let own = parts.iter().map(|(part, _)| part).zip(data).collect();
    let Some(predictions) = predict::predict(runner, &roster, own, &args.keys.noise())? else {
        return Ok(());
    };
    finish_prediction(running, store, args.extras.add_to(predictions)?, &args.out)
}

/// Saves predictions, and sums them up.
pub(super) fn finish_prediction(
    running: &Running,
    store: &impl Store,
    predictions: Predictions,
    out: &Path,
) -> Result<(), Error> {
    store.keep_predictions(out, &predictions)?;
    let voice = &running.voice;
    screen::late_times(&predictions).into_iter().for_each(|warning| voice.warn(warning));
    for (party, warnings) in predictions.parties.iter().zip(&predictions.warnings) {
        voice.warn_of(party, warnings);
    }
    voice.notes(predictions.parties.iter().zip(&predictions.notes), None);
    voice.show(&screen::predictions(&predictions, store.on_disk(out)))
}

fn prepare(running: &Running, job: &JobArgs, runner: &impl Runner) -> Result<(Roster, Settings), Error> {
    let (files, devices) = (party_names(&job.files), job.devices.names());
    if !devices.is_empty() && (runner.processes() > 1 || runner.share(&files)? != Share::Everything) {
        return Err(Error::Usage("--device needs all parties in one process: start alb instead".into()));
    }
    let roster = Roster::new(runner, &[&files[..], &devices].concat())?;
    let mut settings = Settings { control: running.control.clone(), ..job.settings(running.threads)? };
    job.devices.check(&mut settings, job.noise_for_all(), &files)?;
    job.reading.check(&files)?;
    let blocks = job.read_options().blocks.into_iter().map(|(name, _)| name);
    settings.check(&roster.names().iter().cloned().chain(blocks).collect::<Vec<_>>())?;
    Ok((roster, settings))
}

/// The tables, with those that stand for devices last. The roster and the settings follow any split into blocks.
fn read(
    running: &Running,
    job: &JobArgs,
    roster: &mut Roster,
    settings: &mut Settings,
    runner: &impl Runner,
    store: &impl Store,
) -> Result<(Vec<Table>, Vec<Device>), Error> {
    let mut options = job.read_options();
    options.alone &= roster.names().len() == 1;
    let mut tables = inputs::tables(running, runner, store, roster, &job.files, &options)?;
    let devices = job.devices.open(&options, running.timeout)?;
    tables.extend(devices.iter().map(Device::table));
    *roster =
        inputs::split_roster(runner, roster, tables.iter().map(|table| (&*table.name, table.source())))?;
    // A noise level for a file is one for each of its blocks.
    let levels = &mut settings.noise.by_party;
    for table in &tables {
        if let Some(&level) = levels.get(table.source()) {
            levels.entry(table.name.clone()).or_insert(level);
        }
    }
    Ok((tables, devices))
}

/// Spells the options in notes as the user would, and gives the warnings.
fn warn<F>(Running { voice, .. }: &Running, results: &mut Results<F>) {
    results.respell(|option| voice.audience.spell(option));
    results.parties.iter().for_each(|party| voice.warn_of(&party.name, &party.warnings));
}
