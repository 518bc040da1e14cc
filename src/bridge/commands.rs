//! Does what a request asks.

use super::memory::{Made, Memory};
use super::options::{self, Value};
use super::request::{Reply, Request};
use super::{parties, table};
use crate::cli::example;
use crate::cli::voice::{Audience, Message};
use crate::model::shelf::Shelf;
use crate::output::saved::Saved;
use crate::site::identity::Identity;
use crate::types::control::Control;
use crate::types::error::Error;
use crate::types::names::{family_name, model_name, some_of};
use std::{path::Path, sync::Arc};

pub(super) fn run(request: Request, audience: Arc<dyn Audience>, control: Control) -> Result<Reply, Error> {
    let folder = Path::new(&request.operand);
    match &*request.command {
        "example" => example(&request.operand.to_string_lossy()),
        "load" => load(folder),
        "save" => request.saved.save(folder).map(|()| Reply::default()),
        "site key" => {
            Ok(Reply { text: Identity::open_or_create(folder)?.public_key().to_string(), ..Reply::default() })
        }
        "panic" => panic!("a test of the interpreter's survival asked for this"),
        _ => command_line(request, audience, control),
    }
}

fn command_line(request: Request, audience: Arc<dyn Audience>, control: Control) -> Result<Reply, Error> {
    let Request { command, mut frames, mut options, saved, language, .. } = request;
    let has = |options: &[(String, Value)], option: &str| {
        options.iter().any(|(name, value)| name == option && *value != Value::Switch(false))
    };
    let finds_ids = !has(&options, "id") && !has(&options, "row_ids");
    if finds_ids {
        frames.iter_mut().for_each(|frame| frame.number_rows(language.first_row));
    }
    if let Some(keys) = saved.keys.as_ref().filter(|_| command == "predict" && !has(&options, "noise_keys")) {
        options.push(("noise_keys".into(), Value::Text(keys.display().to_string())));
    }
    let operands = match &frames[..] {
        [lone] if command == "predict" && lone.name.is_empty() => {
            let parts = Shelf::Memory(&saved.files).all_parts()?;
            if finds_ids && lone.has_only_labels_for(&parts) {
                options.push(("id".into(), Value::Text(String::new())));
            }
            parties::within(lone, &parts)?
        }
        frames => parties::named(frames)?,
    };
    let model = command.ends_with("predict").then(|| "model".to_owned());
    let words = model.into_iter().chain(operands.iter().map(|(file, _)| file.clone())).collect();
    let is_column = |text: &str| frames.iter().flat_map(|frame| &frame.columns).any(|(name, _)| name == text);
    let cli = options::parse(&command, &options, language.renamed, words, is_column)?;

    let event_value = options.iter().find_map(|(name, value)| match value {
        Value::Text(text) if name == "event_value" => Some(&**text),
        _ => None,
    });
    let memory =
        Memory { frames: &frames, operands: &operands, model: &saved, event_value, made: Made::default() };
    cli.run_for(audience.clone(), control, &memory)?;
    if let ([lone], Some(id)) = (&frames[..], memory.made.id.get())
        && command == "fit"
        && finds_ids
        && lone.may_be_a_feature(id)
    {
        audience.hear(Message::Warning(format!(
            "took '{id}' for the IDs, since it comes first and its numbers all differ. Confirm that with `id`, or make \
             it a feature with `row_ids`"
        )))?;
    }
    let mut reply = memory.made.fit.into_inner().map(opened).transpose()?.unwrap_or_default();
    reply.tables.extend(memory.made.table.into_inner());
    Ok(reply)
}

/// A fit's files, with what they hold.
fn opened(saved: Saved) -> Result<Reply, Error> {
    let mut reply = Reply::default();
    for (name, file) in &saved.files {
        if let Some(stem) = name.strip_suffix(".csv") {
            reply.tables.push((stem.replace('-', "_"), table::read(file, None)?));
        } else if name == "summary.json" {
            reply.details =
                serde_json::from_slice(file).map_err(|error| Error::saved(name.as_ref(), error))?;
        }
    }
    Ok(Reply { saved, ..reply })
}

fn load(folder: &Path) -> Result<Reply, Error> {
    let (saved, parts) = Saved::load(folder)?;
    let (mut reply, common) = (opened(saved)?, &parts[0].common);
    reply.details["family"] = family_name(common.family()).into();
    let of = reply.details["response"].as_str().map(|name| format!(" of '{name}'")).unwrap_or_default();
    let (model, parties) = (model_name(common.family()), some_of(&common.fitting));
    reply.text = format!("A saved {model} model{of}, across {parties}.");
    Ok(reply)
}

/// The example's files for one of its outcomes.
fn example(outcome: &str) -> Result<Reply, Error> {
    const IN_THE_BLOCKS: &str = "cognition";
    let (mut tables, is_own_file) = (Vec::new(), outcome != IN_THE_BLOCKS);
    let mut outcomes = vec![IN_THE_BLOCKS];
    for (path, text) in example::FILES {
        let stem = path.trim_end_matches(".csv");
        let own = stem.strip_prefix("outcomes/");
        outcomes.extend(own);
        if own.is_none_or(|own| own == outcome) {
            let mut table = table::read(text.as_bytes(), None)?;
            table.retain(|(name, _)| !(is_own_file && name == IN_THE_BLOCKS));
            tables.push((own.unwrap_or(stem).into(), table));
        }
    }
    if !outcomes.contains(&outcome) {
        return Err(Error::Usage(format!("the example's outcomes are {}", some_of(&outcomes))));
    }
    Ok(Reply { tables, ..Reply::default() })
}
