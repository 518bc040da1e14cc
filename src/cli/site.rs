//! `site` and `relay`.

use super::commands::{finish_fit, finish_prediction};
use super::running::Running;
use super::screen;
use super::site_args::{RelayArgs, SiteArgs, SiteCommand};
use super::site_screen::{self, Narrator};
use super::store::Store;
use crate::model::part::Model;
use crate::output::{folder, tables};
use crate::site::identity::Identity;
use crate::site::member::Site;
use crate::site::record::Task;
use crate::site::relay::Relay;
use crate::site::study::Study;
use crate::transport::threads::Threads;
use crate::types::control::Control;
use crate::types::error::Error;
use std::{path::Path, sync::Arc};

pub(super) fn run(running: &Running, command: &SiteCommand, store: &impl Store) -> Result<(), Error> {
    let read = |site: &Site, file: &Path| -> Result<_, Error> {
        Ok(store.input(file, site.name(), site.read_options())?.into_table()?)
    };
    match command {
        SiteCommand::Key { folder } => {
            screen::print(format!("{}\n", Identity::open_or_create(folder)?.public_key()).as_bytes())
        }
        SiteCommand::Check { file, site, .. } => {
            let site = open(running, site)?;
            let table = read(&site, file).map_err(|error| site.withdraw(Task::Check, error))?;
            let (checked, _) = site.check(table)?;
            running.voice.warn_of(site.name(), &checked.warnings);
            running.voice.show(&running.voice.respell(&site_screen::check(site.name(), &checked)))
        }
        SiteCommand::Fit { file, out, site: args } => {
            let site = open(running, args)?;
            let folder = store.on_disk(out);
            let table = folder.map_or(Ok(()), |out| site.check_folder(out)).and_then(|()| read(&site, file));
            let table = table.map_err(|error| site.withdraw(Task::Fit, error))?;
            let (fitted, _) = match folder {
                Some(out) => site.fit_for(table, out)?,
                None => site.fit(table)?,
            };
            let fitted = (Some(fitted.results), fitted.model.parts);
            // The results repeat the command line, and a proxy's URL may hold a password.
            let hide =
                |word: &String| args.proxy.as_ref().map_or(word.clone(), |url| word.replace(url, "URL"));
            let running = &Running { words: running.words.iter().map(hide).collect(), ..running.clone() };
            finish_fit(running, &Threads::default(), store, fitted, site.response(), out)
        }
        SiteCommand::Predict { model, file, out, extras, site } => {
            let site = open(running, site)?;
            let read = || {
                store
                    .on_disk(out)
                    .map_or(Ok(()), |out| folder::check_file(out, tables::PREDICTIONS_SIGNATURE))?;
                let part = store.model(model).part(site.name())?;
                extras.check(&part)?;
                let data = store.new_data(file, site.name(), &part.encoding, &site.reading_for(&part))?;
                Ok((Model::from_iter([part]), data))
            };
            let (model, data) = read().map_err(|error| site.withdraw(Task::Predict, error))?;
            finish_prediction(running, store, extras.add_to(site.predict(&model, data)?.0)?, out)
        }
    }
}

fn open(running: &Running, args: &SiteArgs) -> Result<Site, Error> {
    let noise = args.noise.ok_or(Error::Usage(
        "numbers about individuals would cross to other sites, so choose this site's noise level with `noise`. At 0 \
         they can reconstruct its columns"
            .into(),
    ))?;
    let mut site = Site::new(Study::load(&args.study)?, Identity::open(&args.identity)?, noise)?;
    for (option, value) in &args.own.choices {
        site = site.with_option(option, value.as_deref())?;
    }
    site.wait = args.wait.or(args.own.has_timeout.then_some(running.timeout)).unwrap_or(site.wait);
    (site.timeout, site.threads) = (running.timeout, running.threads);
    (site.listen, site.proxy) = (args.listen.clone(), args.proxy.clone());
    site.records = args.records.clone().unwrap_or(site.records);

    let narrator = Arc::new(Narrator::new(running.voice.clone()));
    let of_fit = narrator.clone();
    site.control = running.control.clone().watched_by(move |progress| of_fit.progress(progress));
    Ok(site.watched_by(move |status| narrator.status(status)))
}

pub(super) fn relay(running: &Running, RelayArgs { listen, study }: &RelayArgs) -> Result<(), Error> {
    let study = Study::load(study)?;
    let relay = Relay::bind(listen, &study)?;
    running.voice.show(&format!(
        "Relaying for {} sites at ws://{}\n",
        study.sites().len(),
        relay.address()
    ))?;
    relay.serve(&Control::default())
}
