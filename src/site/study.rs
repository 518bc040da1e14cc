//! The study file, which all sites have agreed on.

use super::options::{self, Choice};
use crate::transport::net::dial::{Address, RelayUrl};
use crate::transport::net::key::PublicKey;
use crate::transport::net::meeting::Way;
use crate::types::error::Error;
use alb_core::MAX_PARTIES;
use serde::Deserialize;
use std::{collections::BTreeMap, fs::File, io::Read, path::Path, str::FromStr};

const LONGEST_FILE: usize = 1 << 20;
const LONGEST_NAME: usize = 64;

/// Who takes part, how they meet, and what they fit.
#[derive(Clone, Debug)]
pub struct Study {
    /// In the order of their names.
    pub(crate) members: Vec<Member>,
    relay: Option<RelayUrl>,
    pub(crate) publish: Publish,
    pub(crate) choices: Vec<Choice>,
}

/// Whose features' names and results a site gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Publish {
    /// Only its own.
    #[default]
    Own,
    /// Every site's.
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: String,
    pub key: PublicKey,
    pub address: Option<Address>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    relay: Option<String>,
    #[serde(default)]
    publish: Publish,
    #[serde(default)]
    fit: toml::Table,
    sites: BTreeMap<String, WrittenSite>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenSite {
    key: String,
    address: Option<String>,
}

impl Study {
    /// Reads a study file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut text) = (path.as_ref(), String::new());
        let read =
            File::open(path).and_then(|file| file.take(LONGEST_FILE as u64 + 1).read_to_string(&mut text));
        read.map_err(|error| Error::saved(path, format!("cannot read the study file: {error}")))?;
        Self::parse(&text).map_err(|problem| Error::saved(path, problem))
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_FILE {
            return Err(format!("a study file has at most {LONGEST_FILE} bytes"));
        }
        let Written { relay, publish, fit, sites } = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            format!("line {}: {}", 1 + before.filter(|&byte| byte == b'\n').count(), error.message())
        })?;
        if !(2..=MAX_PARTIES).contains(&sites.len()) {
            return Err(format!("a study takes 2 to {MAX_PARTIES} sites, and this has {}", sites.len()));
        }
        let in_fit = |problem| format!("[fit]: {problem}");
        let study = Self {
            members: sites.into_iter().map(Member::new).collect::<Result<_, _>>()?,
            relay: relay.map(|url| url.parse()).transpose().map_err(|problem| format!("relay: {problem}"))?,
            publish,
            choices: Choice::of_study(&fit).map_err(in_fit)?,
        };
        let settings = options::parse(&study.sites(), study.choices.iter()).map_err(in_fit)?.settings(None);
        settings.and_then(|settings| settings.check(&[])).map_err(|error| in_fit(error.to_string()))?;
        for (index, a) in study.members.iter().enumerate() {
            for b in &study.members[index + 1..] {
                let problem = if a.key == b.key {
                    "have the same key"
                } else if a.name.to_lowercase() == b.name.to_lowercase() {
                    "have names that differ only in letter case"
                } else if a.address.is_some() && a.address == b.address {
                    "have the same address"
                } else {
                    continue;
                };
                return Err(format!("sites '{}' and '{}' {problem}", a.name, b.name));
            }
        }
        Ok(study)
    }

    /// The sites' names, sorted.
    pub fn sites(&self) -> Vec<String> {
        self.members.iter().map(|member| member.name.clone()).collect()
    }

    /// Whose results a site gets.
    pub fn publish(&self) -> Publish {
        self.publish
    }

    /// How site `own` meets site `other`.
    pub(crate) fn way(&self, own: usize, other: usize) -> Result<Way, Error> {
        let (own, other) = (&self.members[own], &self.members[other]);
        match (&own.address, &other.address) {
            // Keys decide, so that sites whose files differ in their names still meet, and find that out.
            (mine, Some(address)) if mine.is_none() || other.key < own.key => Ok(Way::Dial(address.clone())),
            (Some(_), _) => Ok(Way::Listen),
            (None, _) => self.relay.clone().map(Way::Relay).ok_or_else(|| {
                Error::Usage(format!(
                    "sites '{}' and '{}' cannot meet: the study file needs a relay, or an address for one of them",
                    own.name, other.name
                ))
            }),
        }
    }

    /// All that the file says, by the entries' dotted names. Comments, order and spacing play no part.
    pub(crate) fn entries(&self) -> BTreeMap<String, String> {
        let mut entries = BTreeMap::from([("publish".into(), format!("{:?}", self.publish).to_lowercase())]);
        entries.extend(self.relay.as_ref().map(|relay| ("relay".into(), relay.url.to_string())));
        for Member { name, key, address } in &self.members {
            entries.insert(format!("sites.{name}.key"), key.to_string());
            entries.extend(
                address.as_ref().map(|address| (format!("sites.{name}.address"), address.to_string())),
            );
        }
        for Choice { option, value } in &self.choices {
            let value = value.as_deref().unwrap_or("true");
            let entry = entries.entry(format!("fit.{option}"));
            entry.and_modify(|all| all.extend([options::separator(option), value])).or_insert(value.into());
        }
        entries
    }
}

/// Reads the text of a study file.
impl FromStr for Study {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).map_err(|problem| Error::Usage(format!("the study file: {problem}")))
    }
}

impl Member {
    fn new((name, WrittenSite { key, address }): (String, WrittenSite)) -> Result<Self, String> {
        let plain = |letter: char| letter.is_alphanumeric() || "_-. ".contains(letter);
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) || !name.chars().all(plain) {
            let shown: String = name.chars().take(LONGEST_NAME).collect();
            return Err(format!(
                "{shown:?} cannot name a site: use up to {LONGEST_NAME} letters, digits, spaces, '_', '-' and '.'"
            ));
        }
        let key = key.parse().map_err(|problem| format!("the key of site '{name}': {problem}"))?;
        let address = address.map(|address| address.parse()).transpose();
        let address = address.map_err(|problem| format!("the address of site '{name}': {problem}"))?;
        Ok(Self { name, key, address })
    }
}
