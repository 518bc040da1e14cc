//! Puts files in place, whole or not at all, and never over one that the user wrote.

use super::report::page;
use super::run::Run;
use super::staging::{Claim, Staging};
use super::{plan_tables, summary, tables};
use crate::formats::file::begins_with;
use crate::model::part::Part;
use crate::model::shelf::Shelf;
use crate::model::store;
use crate::transport::runner::Runner;
use crate::transport::threads::parallel_map;
use crate::types::error::Error;
use crate::types::predictions::Predictions;
use std::{
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

/// A file that is rendered from a fit.
pub(crate) struct Document {
    pub name: &'static str,
    /// How it begins. A file of that name that begins otherwise is the user's, and is never replaced.
    pub signature: &'static str,
    render: fn(&Run, &mut dyn Write) -> io::Result<()>,
}

const TESTS: &str = "tests.csv";

/// Where files must be replaced one by one, the summary comes last, so that a new summary means that all files are new.
pub(super) const DOCUMENTS: &[Document] = &[
    Document {
        name: "coefficients.csv",
        signature: "party,feature,coefficient",
        render: tables::write_coefficients,
    },
    Document {
        name: "paper-table.csv",
        signature: plan_tables::PAPER_SIGNATURE,
        render: plan_tables::write_paper_table,
    },
    Document { name: TESTS, signature: plan_tables::TESTS_SIGNATURE, render: plan_tables::write_tests },
    Document { name: "report.html", signature: page::SIGNATURE, render: page::write },
    Document { name: "summary.json", signature: summary::SIGNATURE, render: summary::write },
];

/// The files that a fit writes beside its model.
pub(crate) fn documents(has_tests: bool) -> Vec<&'static Document> {
    DOCUMENTS.iter().filter(|document| has_tests || document.name != TESTS).collect()
}

/// Refuses a folder that this process could not write its files to, or that holds the folder of `keys`.
/// It leaves nothing behind, and clears what a killed run has left.
pub(crate) fn check_folder(
    folder: &Path,
    documents: &[&Document],
    parties: &[String],
    keys: Option<&Path>,
) -> Result<(), Error> {
    keys.map_or(Ok(()), |keys| check_keys_apart("`noise_keys`", keys, folder))?;
    check_writable(folder)?;
    check_writable(&folder.join(store::FOLDER))?;
    // Another run may be replacing its files just now.
    let claim = folder.is_dir().then(|| Claim::wait_for(folder));
    let _claim = claim.transpose().map_err(Error::io("write to", folder))?;
    let documents = documents.iter().map(|document| (document.name.into(), document.signature));
    let parts = parties.iter().map(|party| (Part::path(party), store::SIGNATURE));
    documents.chain(parts).try_for_each(|(name, signature)| check_ours(&folder.join(name), signature))
}

/// Refuses a file that could not be written, or that would replace one of the user's.
pub fn check_file(path: &Path, signature: &str) -> Result<(), Error> {
    if path.is_dir() {
        return Err(Error::Usage(format!("`out`: {} is a folder, where a file is to go", path.display())));
    }
    check_writable(parent(path))?;
    check_ours(path, signature)
}

/// Results get forwarded, and keys must not go with them.
pub(crate) fn check_keys_apart(option: &str, keys: &Path, out: &Path) -> Result<(), Error> {
    let resolved = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        let (known, real) =
            path.ancestors().find_map(|folder| Some((folder, folder.canonicalize().ok()?)))?;
        Some(real.join(path.strip_prefix(known).ok()?))
    };
    match resolved(keys).zip(resolved(out)) {
        Some((keys, out)) if keys.starts_with(&out) => Err(Error::Usage(format!(
            "{option} is inside `out`, but keys are secret: keep them apart from the results"
        ))),
        _ => Ok(()),
    }
}

fn check_writable(folder: &Path) -> Result<(), Error> {
    let existing =
        folder.ancestors().find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
    let probe = tempfile::tempfile_in(existing).map(drop);
    probe.map_err(|error| {
        Error::Usage(format!("`out`: cannot write to {}: {}", folder.display(), error.kind()))
    })
}

fn check_ours(path: &Path, signature: &str) -> Result<(), Error> {
    let empty = path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
    if path.symlink_metadata().is_ok() && !empty && !begins_with(path, signature) {
        let path = path.display();
        return Err(Error::Usage(format!(
            "`out`: {path} exists, and alb did not write it: move it, or choose another place"
        )));
    }
    Ok(())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The most files that are written at a time.
const WRITERS: usize = 8;

pub(super) type Render<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'a>;

/// Writes files under their names in a hidden folder, and waits until they are on disk.
fn stage(staging: &Staging, folder: &Path, files: Vec<(PathBuf, Render)>) -> Result<(), Error> {
    // Side by side, the files share their waits for the disk.
    let written = parallel_map(files, Some(WRITERS), |(name, render)| {
        let write = || {
            let mut out = BufWriter::with_capacity(1 << 16, File::create(staging.place(&name)?)?);
            render(&mut out)?;
            out.into_inner()?.sync_all()
        };
        write().map_err(Error::io("write", &folder.join(&name)))
    });
    written?.into_iter().collect()
}

fn token() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Writes one file whole or not at all.
pub fn save_file(
    path: &Path,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
) -> Result<(), Error> {
    // A link stays, and the file that it leads to is replaced.
    let path = &path.canonicalize().unwrap_or(path.into());
    let (folder, name) = (parent(path), PathBuf::from(path.file_name().unwrap_or_default()));
    let staging = Staging::new(folder, token());
    let _claim = staging.open().map_err(Error::io("write to", folder))?;
    stage(&staging, folder, vec![(name.clone(), Box::new(render))])?;
    staging.switch(&[name]).map_err(Error::io("replace", path))
}

pub(super) fn files_of<'a>(run: Option<Run<'a>>, parts: &'a [Part]) -> Vec<(PathBuf, Render<'a>)> {
    let mut files: Vec<(PathBuf, Render)> = Vec::new();
    for part in parts {
        files.push((Part::path(&part.party), Box::new(|out| part.write(out))));
    }
    let Some(run) = run else { return files };
    for document in documents(!run.results.tests.is_empty()) {
        files.push((document.name.into(), Box::new(move |out| (document.render)(&run, out))));
    }
    files
}

/// Writes what [`save`] would and clears it away again, to find out whether the disk takes it.
#[cfg(feature = "sites")]
pub(crate) fn rehearse(folder: &Path, run: Run, parts: &[Part]) -> Result<(), Error> {
    let staging = Staging::new(folder, token());
    let _claim = staging.open().map_err(Error::io("write to", folder))?;
    stage(&staging, folder, files_of(Some(run), parts))
}

/// Writes this process's model parts, and at process 0 the documents.
pub(crate) fn save(
    runner: &impl Runner,
    folder: &Path,
    run: Option<Run>,
    parts: &[Part],
) -> Result<(), Error> {
    let parties = parts.first().map_or(&[][..], |part| &part.common.parties);
    replace(runner, folder, files_of(run, parts), parties, run.is_some())
}

/// Once every process has its new files on disk, all files of a folder are replaced in one step, by the first process
/// that writes there. `parties` are those of the whole fit, if this process has any of its parts.
pub(super) fn replace(
    runner: &impl Runner,
    folder: &Path,
    files: Vec<(PathBuf, Render)>,
    parties: &[String],
    has_documents: bool,
) -> Result<(), Error> {
    let staging = Staging::new(folder, runner.broadcast((runner.process() == 0).then(token))?);
    let mut claim = Ok(None);
    // In turns, each process finds out whether an earlier one has the same folder.
    for writer in runner.gather_everywhere(files.first().map(|_| runner.process()).into_iter().collect())? {
        if writer == runner.process() {
            claim = staging.open().map_err(Error::io("write to", folder));
        }
        runner.barrier()?;
    }
    let (claim, staged) = match claim {
        Ok(claim) => (claim, stage(&staging, folder, files)),
        Err(error) => (None, Err(error)),
    };
    let failures =
        runner.gather_everywhere(staged.as_ref().err().map(Error::to_string).into_iter().collect())?;
    if let Some(failure) = failures.into_iter().next() {
        // The new files are cleared away before any process ends the job.
        drop(claim);
        return runner.barrier().and(staged).and(Err(Error::Failed(failure)));
    }
    if let Some(claim) = claim {
        let mut names =
            if parties.is_empty() { Vec::new() } else { Shelf::Folder(folder).strangers(parties) };
        names.extend(parties.iter().map(|party| Part::path(party)).filter(|name| staging.has(name)));
        // A document of an earlier fit that this one lacks would pass for this one's, so it goes.
        let changes = |document: &&Document| {
            staging.has(document.name.as_ref())
                || has_documents && begins_with(&folder.join(document.name), document.signature)
        };
        names.extend(DOCUMENTS.iter().filter(changes).map(|document| document.name.into()));
        staging
            .switch(&names)
            .and_then(|()| claim.settle())
            .map_err(Error::io("replace the files in", folder))?;
    }
    runner.barrier()
}

impl Predictions {
    /// Writes what `alb predict` writes to `path`, unless that would replace a file of another kind.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        check_file(path.as_ref(), tables::PREDICTIONS_SIGNATURE)?;
        save_file(path.as_ref(), |out| tables::write_predictions(self, out))
    }
}
