//! `fit`, `check` and `predict`, from files to files.

use super::{
    Cli,
    args::{FitArgs, PredictArgs, StudyArgs},
    progress::Meter,
    screen,
};
use crate::{
    Error, Keys, Noise, Results, Settings,
    device::Device,
    input::{self, ReadOptions, Table},
    job::{Job, Roster, wanted},
    model::{self, Part},
    names::some_of,
    output::{self, Run},
    runner::{Runner, Share, guard, parallel_map},
};
use std::path::{Path, PathBuf};

/// This many bytes are read before a second thread would pay.
const QUICKLY_READ: u64 = 1 << 19;

pub(super) fn party_names(files: &[PathBuf]) -> Vec<String> {
    files.iter().map(|file| input::party_name(file)).collect()
}

/// A folder in place of its files is an easy slip, and the system's message does not say what to do.
fn refuse_folders(files: &[PathBuf]) -> Result<(), Error> {
    files.iter().find(|file| file.is_dir()).map_or(Ok(()), |folder| {
        let (name, pattern) = (folder.display(), folder.join("*.csv"));
        Err(Error::Usage(format!("{name} is a folder: name each party's file, as in {}", pattern.display())))
    })
}

/// Tells the files that would keep their thread busy while other cores have nothing left to read.
fn outsized(cli: &Cli, runner: &impl Runner, files: &[PathBuf]) -> impl Fn(&Path) -> bool + Sync {
    let size = |file: &Path| file.metadata().map_or(0, |file| file.len());
    let cores =
        std::thread::available_parallelism().map_or(1, usize::from).min(cli.threads.unwrap_or(usize::MAX));
    // Ranks cannot see how many of them share a node's cores.
    let cores = if runner.processes() > 1 { 1 } else { cores as u64 };
    let share = files.iter().map(|file| size(file)).sum::<u64>() / cores.max(1);
    move |file| size(file) > share + share / 4 + QUICKLY_READ
}

pub(super) fn fit(cli: &Cli, FitArgs { out, study }: &FitArgs, runner: &impl Runner) -> Result<(), Error> {
    let (roster, settings) = prepare(cli, study, runner)?;
    if roster.team() == 0 {
        output::check_folder(out, runner.process() == 0, &party_names(roster.own(&study.files)))?;
        check_keys_apart(&settings, out)?;
    }
    let meter = Meter::new(cli.quiet);
    let options = study.read_options();
    let (tables, devices) = read(cli, study, &options, &roster, runner)?;
    let progress = &|stage, done, total| meter.show(stage, done, total);
    let (results, mut parts) =
        Job { runner, roster: &roster, settings: &settings, devices: &devices, progress }.fit(tables)?;
    drop(meter);

    results.iter().for_each(warn);
    parts.iter_mut().for_each(|part| part.loose_ids = options.loose_ids);
    let run = results.as_ref().map(|results| Run { results, response: &study.response, command: &cli.words });
    output::save(runner, out, run, &parts)?;
    let Some(run) = run else { return Ok(()) };
    if !cli.quiet {
        screen::notes(
            run.results.parties.iter().map(|party| (&party.name, &party.notes)),
            Some("summary.json"),
        );
    }
    cli.show(&screen::fit(&run, out))
}

pub(super) fn check(cli: &Cli, study: &StudyArgs, runner: &impl Runner) -> Result<(), Error> {
    let (roster, settings) = prepare(cli, study, runner)?;
    let (tables, devices) = read(cli, study, &study.read_options(), &roster, runner)?;
    let results =
        Job { runner, roster: &roster, settings: &settings, devices: &devices, progress: &|_, _, _| () }
            .survey(tables)?;
    results.iter().for_each(warn);
    results.map_or(Ok(()), |results| cli.show(&screen::check(&results)))
}

pub(super) fn predict(cli: &Cli, args: &PredictArgs, runner: &impl Runner) -> Result<(), Error> {
    let roster = Roster::new(runner, &party_names(&args.files))?;
    if runner.process() == 0 {
        output::check_file(&args.out, "id,prediction")?;
    }
    // Further teams would have nothing to share.
    let files = if roster.team() == 0 { roster.own(&args.files) } else { &[] };
    refuse_folders(files)?;
    let parts = party_names(files).into_iter().map(|party| Part::load(&args.model, &party));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let outsized = outsized(cli, runner, files);
    let own = parallel_map(parts.iter().zip(files).collect(), cli.threads, |(part, file)| {
        let mut options = ReadOptions { read_ahead: outsized(file), ..args.reading.options() };
        options.loose_ids |= part.loose_ids;
        input::read_for_prediction(file, &part.encoding, &options).map(|data| (part, data))
    })?;
    let own = own.into_iter().collect::<Result<_, _>>()?;
    let Some(predictions) = model::predict(runner, &roster, own, &args.keys.keys())? else { return Ok(()) };
    output::save_file(&args.out, |out| output::write_predictions(&predictions, out))?;
    if !cli.quiet {
        screen::notes(predictions.parties.iter().zip(&predictions.notes), None);
    }
    cli.show(&screen::predictions(&predictions, &args.out))
}

fn prepare(cli: &Cli, study: &StudyArgs, runner: &impl Runner) -> Result<(Roster, Settings), Error> {
    let (files, devices) = (party_names(&study.files), study.devices.names());
    if !devices.is_empty() && (runner.processes() > 1 || runner.share(&files)? != Share::Everything) {
        return Err(Error::Usage("--device needs all parties in one process: start alb instead".into()));
    }
    let roster = Roster::new(runner, &[&files[..], &devices].concat())?;
    let mut settings = study.settings(cli.threads)?;
    study.devices.check(&mut settings, study.noise_for_all(), &files)?;
    settings.check(roster.names())?;
    Ok((roster, settings))
}

fn read(
    cli: &Cli,
    study: &StudyArgs,
    options: &ReadOptions,
    roster: &Roster,
    runner: &impl Runner,
) -> Result<(Vec<Table>, Vec<Device>), Error> {
    refuse_folders(roster.own(&study.files))?;
    let outsized = outsized(cli, runner, roster.own(&study.files));
    let tables = parallel_map(roster.own(&study.files).iter().collect(), cli.threads, |file| {
        let party = format_args!("party '{}'", input::party_name(file));
        Ok(guard(party, || {
            input::read(file, &ReadOptions { read_ahead: outsized(file), ..options.clone() })
        })??)
    })?;
    let mut tables = tables.into_iter().collect::<Result<Vec<_>, Error>>()?;
    let (files, devices) = (tables.len(), study.devices.open(options, cli.timeout())?);
    tables.extend(devices.iter().map(Device::table));
    wanted::columns(runner, &tables, options)?;
    if !cli.quiet && roster.team() == 0 {
        announce_keys(&tables[..files], &study.settings(None)?.noise);
    }
    Ok((tables, devices))
}

/// Keys go by name, so a renamed file gets a new one, and no record could show its earlier releases.
fn announce_keys(tables: &[Table], noise: &Noise) {
    let noisy = tables.iter().map(|table| &table.name).filter(|party| noise.level_of(party) > 0.0);
    let (parties, paths): (Vec<_>, Vec<_>) =
        noisy.filter_map(|party| Some((party, noise.keys.vacancy(party)?))).unzip();
    if let Some(folder) = paths.first().and_then(|path| path.parent()) {
        screen::say(&format!(
            "note: new noise keys for {} go to {}. Keep them: the same data under another key, or another party name, get other noise, which a peer can average",
            some_of(&parties),
            folder.display()
        ));
    }
}

/// Results get forwarded, and keys must not go with them.
fn check_keys_apart(settings: &Settings, out: &Path) -> Result<(), Error> {
    let Keys::Folder(keys) = &settings.noise.keys else { return Ok(()) };
    let resolved = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        let (known, real) =
            path.ancestors().find_map(|folder| Some((folder, folder.canonicalize().ok()?)))?;
        Some(real.join(path.strip_prefix(known).ok()?))
    };
    match resolved(keys).zip(resolved(out)) {
        Some((keys, out)) if keys.starts_with(&out) => Err(Error::Usage(
            "--noise-keys is inside --out, but keys are secret: keep them apart from the results".into(),
        )),
        _ => Ok(()),
    }
}

fn warn<F>(results: &Results<F>) {
    for party in &results.parties {
        party
            .warnings
            .iter()
            .for_each(|warning| screen::say(&format!("warning: party '{}': {warning}", party.name)));
    }
}
