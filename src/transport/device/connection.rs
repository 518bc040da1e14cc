//! Calls a device, and takes its introduction.

use super::fault::Fault;
use super::line::{LineUse, POLL, SerialLine};
use crate::table::response::Coding;
use crate::table::training::Table;
use crate::types::error::Error;
use crate::types::reading::ReadOptions;
use alb_core::{
    Family, MAX_NOISE,
    serial::{MAX_FRAME, MAX_NAME, Request, Response},
};
use std::{
    collections::HashSet,
    io::{self, Read, Write},
    path::Path,
    sync::{Mutex, PoisonError},
    time::Duration,
};

/// The most individuals of a device.
pub const MAX_ROWS: usize = 1 << 20;

/// The most features of a device.
pub const MAX_FEATURES: usize = 1 << 16;

/// A device that has introduced itself, and waits for one fit. Dropping this ends its session.
pub struct Device {
    pub(crate) name: String,
    pub(super) card: Card,
    /// The line, until a fit takes it.
    pub(super) line: Mutex<Option<SerialLine>>,
    pub(super) used: Mutex<LineUse>,
}

/// What a device says of itself.
pub(super) struct Card {
    pub rows: usize,
    /// In the device's order.
    pub features: Vec<String>,
    pub response: Option<String>,
    pub family: Family,
    pub noise: f64,
}

impl Device {
    /// Calls the device at a serial port (8N1, at `baud`) or a Unix socket, as the party `name`. It counts as
    /// dead once it has given no sign of life for `timeout`.
    pub fn open(name: &str, path: &Path, baud: u32, timeout: Duration) -> Result<Self, Error> {
        let unreachable = |error: io::Error| {
            let problem = format!("cannot open {} as a serial port or a socket: {error}", path.display());
            Error::Records { party: name.into(), problem }
        };
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_socket(&path.metadata().map_err(unreachable)?.file_type()) {
            let socket = std::os::unix::net::UnixStream::connect(path).map_err(unreachable)?;
            socket.set_read_timeout(Some(POLL)).map_err(unreachable)?;
            socket.set_write_timeout(Some(timeout)).map_err(unreachable)?;
            return Self::over(name, socket, Duration::ZERO, timeout);
        }
        // A byte takes ten bits, with its start and stop.
        let frame_time = Duration::from_secs(10 * MAX_FRAME as u64) / baud.max(1);
        let mut port = serial2::SerialPort::open(path, baud).map_err(unreachable)?;
        port.set_read_timeout(POLL).map_err(unreachable)?;
        port.set_write_timeout(timeout + frame_time).map_err(unreachable)?;
        port.discard_buffers().map_err(unreachable)?;
        Self::over(name, port, frame_time, timeout)
    }

    /// Calls a device over any stream whose reads time out after about [`POLL`], and which takes `frame_time`
    /// to carry [`MAX_FRAME`] bytes.
    pub fn over(
        name: &str,
        stream: impl Read + Write + Send + 'static,
        frame_time: Duration,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let mut line = SerialLine::new(Box::new(stream), frame_time, timeout);
        let card = Card::request(&mut line).map_err(|fault| fault.of(name, &[]))?;
        Ok(Self { name: name.into(), card, used: Mutex::new(line.used), line: Mutex::new(Some(line)) })
    }

    /// The name of its response, if it has one.
    pub fn response(&self) -> Option<&str> {
        self.card.response.as_deref()
    }

    /// The noise level that its owner has chosen.
    pub fn noise(&self) -> f64 {
        self.card.noise
    }

    /// What the line has carried, up to the end of a fit.
    pub fn line_use(&self) -> LineUse {
        *self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stands for the device among the parties' tables. It has names, and no rows.
    pub(crate) fn table(&self) -> Table {
        let names = &self.card.features;
        let mut places: Vec<_> = (0..names.len()).collect();
        places.sort_by_key(|&place| &names[place]);
        let mut table = Table::default();
        table.name.clone_from(&self.name);
        table.header = names.iter().chain(&self.card.response).cloned().collect();
        table.response = self.card.response.as_ref().map(|_| Vec::new());
        table.features = places.iter().map(|&place| names[place].clone()).collect();
        table.coding = Coding::of_device(self.card.family, self.card.response.is_some());
        table.places = places;
        table
    }
}

impl Card {
    fn request(line: &mut SerialLine) -> Result<Self, Fault> {
        let (mut card, count) = match line.exchange(&Request::Call)? {
            Response::Card(alb_core::serial::Card { rows, features, response, family, noise }) => (
                Self { rows, features: Vec::new(), response: response.map(Into::into), family, noise },
                features,
            ),
            other => return Err(Fault::unexpected(&other)),
        };
        if card.rows > MAX_ROWS || count > MAX_FEATURES {
            return Err(Fault::Refused(format!(
                "it claims {} individuals and {count} features, and a device may have {MAX_ROWS} and \
                 {MAX_FEATURES}",
                card.rows
            )));
        }
        if !(0.0..=MAX_NOISE).contains(&card.noise) {
            let noise = card.noise;
            return Err(Fault::Refused(format!(
                "its noise level is {noise:?}, but must be between 0 and {MAX_NOISE}"
            )));
        }
        for _ in 0..count {
            match line.exchange(&Request::Next)? {
                Response::Name(name) => card.features.push(name.into()),
                other => return Err(Fault::unexpected(&other)),
            }
        }
        let mut seen = HashSet::new();
        for name in card.features.iter().chain(&card.response) {
            if name.trim().is_empty() || name.len() > MAX_NAME || name.contains(char::is_control) {
                return Err(Fault::Refused(format!("{name:?} cannot be the name of a column")));
            } else if !seen.insert(name) {
                return Err(Fault::Refused(format!("it has two columns called '{name}'")));
            }
        }
        Ok(card)
    }
}

impl Device {
    /// A device's columns have the roles that its firmware gives them, so options that say otherwise are refused.
    pub fn check_columns(&self, reading: &ReadOptions) -> Result<(), Error> {
        let refuse = |problem| Err(Error::Records { party: self.name.clone(), problem });
        let same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        if let Some(own) = self.response().filter(|own| !same(own, &reading.response)) {
            return refuse(format!("the device holds the response '{own}', not '{}'", reading.response));
        }
        let references: Vec<_> = reading.references.iter().map(|(column, _)| column.clone()).collect();
        let roles = [
            ("`response`", std::slice::from_ref(&reading.response)),
            ("`event`", reading.event.as_slice()),
            ("`exclude`", &reading.exclude),
            ("`categorical`", &reading.categorical),
            ("`reference`", &references),
        ];
        for (option, entries) in roles {
            let named = |feature: &&String| {
                entries
                    .iter()
                    .any(|entry| same(entry, feature) || same(entry, &format!("{}:{feature}", self.name)))
            };
            if let Some(feature) = self.card.features.iter().find(named) {
                return refuse(format!("{option} cannot change the device's feature '{feature}'"));
            }
        }
        Ok(())
    }
}
