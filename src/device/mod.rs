//! Parties on devices of their own, at the other end of a serial port or a local socket.
//!
//! A device runs [`alb_core::serial`]. This process relays its messages, and checks all that it says.
//!
//! ```no_run
//! use alb::{Settings, device::{self, Device}, input::{self, ReadOptions}};
//! use std::time::Duration;
//!
//! let reading = ReadOptions { response: "score".into(), ..ReadOptions::default() };
//! let clinic = input::read("clinic.csv".as_ref(), &reading)?;
//! let sensor = Device::open("sensor", "/dev/ttyACM0".as_ref(), 115_200, Duration::from_secs(60))?;
//! let mut settings = Settings::default();
//! settings.noise.by_party.insert("clinic".into(), 0.25);
//! let fitted = device::fit(vec![clinic], &[sensor], &settings)?;
//! # Ok::<(), alb::Error>(())
//! ```

mod args;
mod fault;
mod line;
mod relay;
mod results;
mod stall;

pub(crate) use args::DeviceArgs;
pub use line::{LineUse, POLL};
pub(crate) use relay::Session;
pub(crate) use results::check_agreement;
pub(crate) use stall::Stall;

use crate::{Error, Fitted, Settings, Table, names::some_of};
use alb_core::{
    MAX_NOISE,
    serial::{MAX_FRAME, MAX_NAME, Order, Report},
};
use fault::Fault;
use line::Line;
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
    card: Card,
    /// The line, until a fit takes it.
    line: Mutex<Option<Line>>,
    used: Mutex<LineUse>,
}

/// What a device says of itself.
struct Card {
    rows: usize,
    /// In the device's order.
    features: Vec<String>,
    response: Option<String>,
    noise: f64,
}

/// Fits as [`fit`](crate::fit) does, with further parties on devices.
///
/// Numbers about individuals leave this process, so `settings.noise.by_party` must have a level for every
/// table, even if it is 0. The model has no part for a device, which keeps its own.
pub fn fit(mut tables: Vec<Table>, devices: &[Device], settings: &Settings) -> Result<Fitted, Error> {
    if !devices.is_empty() {
        let names: Vec<_> = devices.iter().map(|device| device.name.clone()).collect();
        check_noise(settings, &tables.iter().map(|table| table.name.clone()).collect::<Vec<_>>(), &names)?;
    }
    tables.extend(devices.iter().map(Device::table));
    crate::library::fit_with(tables, devices, settings)
}

/// Each owner chooses for their own data, and nobody chooses by default.
fn check_noise(settings: &Settings, own: &[String], devices: &[String]) -> Result<(), Error> {
    let chosen = |party: &&String| settings.noise.by_party.contains_key(*party);
    if let Some(device) = devices.iter().find(chosen) {
        return Err(Error::Usage(format!(
            "party '{device}' is a device, whose noise level only its owner can choose, on the device"
        )));
    }
    match own.iter().filter(|party| !chosen(party)).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        ref unchosen => Err(Error::Usage(format!(
            "numbers about individuals would cross to another device, so choose a noise level for {} with \
             --noise SIGMA. At 0 the device can reconstruct their columns",
            some_of(unchosen)
        ))),
    }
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
        let mut line = Line::new(Box::new(stream), frame_time, timeout);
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
        table.places = places;
        table
    }

    /// What the results say of a device besides.
    pub(crate) fn notes(&self) -> Vec<String> {
        let LineUse { sent, received, exchanges, repeats } = self.line_use();
        vec![
            "its part of the model stays on the device, so alb predict treats everyone as lacking its block"
                .into(),
            format!(
                "its line carried {} bytes in {exchanges} exchanges, with {repeats} repeats",
                sent + received
            ),
        ]
    }
}

impl Card {
    fn request(line: &mut Line) -> Result<Self, Fault> {
        let (mut card, count) = match line.exchange(&Order::Call)? {
            Report::Card(alb_core::serial::Card { rows, features, response, noise }) => {
                (Self { rows, features: Vec::new(), response: response.map(Into::into), noise }, features)
            }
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
            match line.exchange(&Order::Next)? {
                Report::Name(name) => card.features.push(name.into()),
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
