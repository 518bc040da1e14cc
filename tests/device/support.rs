//! A small study, and a board that plays one of its parties.

use alb::{
    Error, Fitted, Infer, Keys, NoiseKey, Options, Settings, Table,
    device::{self, Device, POLL},
    simulate::{Design, Knobs, PartyDraw, Population, Preset},
};
use alb_core::{
    Estimator, Feature, Id, Outcome, Privacy,
    serial::{self, Arrival, Ended, Frames, Header, Response},
};
use embedded_io_adapters::std::FromStd;
use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::net::UnixStream,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

/// Long enough for a machine under load.
pub const TIMEOUT: Duration = Duration::from_secs(20);

/// Three parties of 140 individuals, each of which holds the response. Their names sort in their order.
pub fn study(widths: [usize; 3]) -> Vec<PartyDraw> {
    let knobs = Knobs { rows: Some(210), widths: widths.into(), ..Knobs::default() };
    let mut blocks = Population::new(Design::new(Preset::Pairs, &knobs).unwrap()).draw(1);
    for block in &mut blocks {
        block.features =
            (0..block.features.len()).map(|index| format!("{}_{index:03}", block.name)).collect();
    }
    blocks
}

pub fn table(block: &PartyDraw) -> Table {
    let PartyDraw { name, ids, features, values, response, .. } = block.clone();
    let response = response.iter().any(|response| !response.is_nan()).then_some(response);
    Table::from_matrix(&name, ids, features, values, response).unwrap()
}

fn key(party: &str) -> NoiseKey {
    NoiseKey([party.bytes().last().unwrap(); 32])
}

/// The default fit with all intervals, where these parties have chosen this noise.
pub fn settings<'a>(blocks: impl IntoIterator<Item = &'a PartyDraw>, noise: f64) -> Settings {
    let mut settings = Settings { infer: Infer::All, ..Settings::default() };
    settings.noise.by_party = blocks.into_iter().map(|block| (block.name.clone(), noise)).collect();
    settings.noise.keys =
        Keys::Given(settings.noise.by_party.keys().map(|name| (name.clone(), key(name))).collect());
    settings
}

/// Makes a fit take few messages.
pub fn quick(settings: &mut Settings) {
    settings.options = Options { estimator: Estimator::MeanFill, lambda: Some(0.1), ..Options::DEFAULT };
    settings.infer = Infer::Features(vec!["party2_001".into()]);
}

/// Changes a frame on its way, as bytes with both delimiters. An error cuts the board's power.
pub type Tamper = Box<dyn FnMut(&mut Vec<u8>) -> io::Result<()> + Send>;

pub struct Board {
    pub block: PartyDraw,
    pub noise: Option<f64>,
    /// The options that its memory is sized for.
    pub built_for: Options,
    pub allow_exact_within: bool,
    pub events: serial::Events,
    pub incoming: Tamper,
    pub outgoing: Tamper,
    /// The sessions that it serves, unless the line ends.
    pub sessions: usize,
}

pub type Served = Vec<Result<(Outcome, Vec<Feature>), Ended>>;

impl Board {
    pub fn new(block: &PartyDraw) -> Self {
        Self {
            block: block.clone(),
            noise: Some(0.0),
            built_for: Options::DEFAULT,
            allow_exact_within: false,
            events: serial::Events::default(),
            incoming: Box::new(|_| Ok(())),
            outgoing: Box::new(|_| Ok(())),
            sessions: 1,
        }
    }

    /// Serves on this thread.
    pub fn serve(self, stream: impl Read + Write) -> Served {
        let PartyDraw { name, ids, features: names, values, response, .. } = &self.block;
        let ids: Vec<_> = ids.iter().map(|id| Id::new(id.as_bytes())).collect();
        let (names, key): (Vec<_>, _) = (names.iter().map(String::as_str).collect(), key(name));
        let busy = Arc::new(AtomicBool::new(false));
        let mut wire = FromStd::new(Wire {
            stream: BufReader::new(stream),
            arrived: VecDeque::new(),
            incoming: self.incoming,
            outgoing: self.outgoing,
            busy: busy.clone(),
        });
        let session = |_| {
            let mut values = values.clone();
            values.resize(serial::values_len(ids.len(), names.len(), &self.built_for), f64::NAN);
            let mut features = vec![Feature::default(); names.len()];
            let device = serial::Device {
                ids: &ids,
                names: &names,
                response_name: response.iter().any(|response| !response.is_nan()).then_some("y"),
                response,
                values: &mut values,
                privacy: self.noise.map(|level| Privacy::Noise { level, key: &key, gaps: None }),
                allow_exact_within: self.allow_exact_within,
                features: &mut features,
                workspace: &mut vec![
                    f64::NAN;
                    serial::workspace_len(ids.len(), names.len(), 3, &self.built_for)
                ],
            };
            device.serve_with::<8>(self.events, &mut wire, &busy).map(|outcome| (outcome, features))
        };
        (0..self.sessions).map(session).collect()
    }

    /// Serves on a thread of its own, and returns the host's end of the line.
    pub fn power_on(self) -> (UnixStream, JoinHandle<Served>) {
        let (host, own) = UnixStream::pair().unwrap();
        host.set_read_timeout(Some(POLL)).unwrap();
        (host, thread::spawn(|| self.serve(own)))
    }

    pub fn call(self, timeout: Duration) -> Result<Device, Error> {
        let name = self.block.name.clone();
        Device::over(&name, self.power_on().0, Duration::ZERO, timeout)
    }

    /// A quick fit beside the other parties of `blocks`.
    pub fn fit(
        self,
        blocks: &[PartyDraw],
        timeout: Duration,
        adjust: impl Fn(&mut Settings),
    ) -> Result<Fitted, Error> {
        let others: Vec<_> = blocks.iter().filter(|block| block.name != self.block.name).collect();
        let mut settings = settings(others.clone(), 0.0);
        quick(&mut settings);
        adjust(&mut settings);
        device::fit(others.into_iter().map(table).collect(), &[self.call(timeout)?], &settings)
    }
}

struct Wire<S> {
    stream: BufReader<S>,
    arrived: VecDeque<u8>,
    incoming: Tamper,
    outgoing: Tamper,
    busy: Arc<AtomicBool>,
}

impl<S: Read> Read for Wire<S> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        assert!(!self.busy.load(Ordering::SeqCst), "a heartbeat would hide a deaf device");
        while self.arrived.is_empty() {
            let mut frame = Vec::new();
            while frame.len() < 2 {
                if self.stream.read_until(0, &mut frame)? == 0 {
                    return Ok(0);
                }
            }
            if (self.incoming)(&mut frame).is_err() {
                return Ok(0);
            }
            self.arrived.extend(frame);
        }
        self.arrived.read(into)
    }
}

impl<S: Write> Write for Wire<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        assert!(!self.busy.load(Ordering::SeqCst), "a heartbeat could land inside this frame");
        let mut frame = bytes.to_vec();
        (self.outgoing)(&mut frame)?;
        self.stream.get_mut().write_all(&frame).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Does something to the frames from the `first` on.
pub fn from_frame(
    first: usize,
    mut tamper: impl FnMut(&mut Vec<u8>) -> io::Result<()> + Send + 'static,
) -> Tamper {
    let mut numbers = 0..;
    Box::new(move |frame| if numbers.next() >= Some(first) { tamper(frame) } else { Ok(()) })
}

/// Changes the device's reports, and gives them a valid CRC.
pub fn rewrite(mut change: impl FnMut(&mut Header, &mut Response) + Send + 'static) -> Tamper {
    Box::new(move |frame| {
        let mut frames = Frames::default();
        let Some(Arrival::Frame(mut header)) = frame.iter().find_map(|&byte| frames.push(byte)) else {
            panic!("the device wrote no frame")
        };
        let mut report = frames.body().unwrap();
        change(&mut header, &mut report);
        *frame = Frames::default().encode(header, &report).unwrap().into();
        Ok(())
    })
}

#[track_caller]
pub fn has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "no {piece:?} in:\n{text}");
    }
}

#[track_caller]
pub fn failed<T>(result: Result<T, Error>, status: u8, pieces: &[&str]) {
    let Err(error) = result else { panic!("there was no error with {pieces:?}") };
    has(&error.to_string(), pieces);
    assert_eq!(error.status(), status, "{error}");
}

/// Everything in the results but the traffic and the notes, with every bit.
pub fn findings(Fitted { results, .. }: &Fitted) -> String {
    let parties = results.parties.iter().map(|party| {
        // A device gives no counts.
        let mut features = party.features.clone();
        features.iter_mut().for_each(|feature| feature.observed = None);
        (&party.name, party.rows, party.labelled, party.noise, &party.overlaps, features, &party.path)
    });
    let curves = (&results.patterns, &results.validation, &results.violations);
    format!("{:#?}", (&results.fit, results.individuals, curves, parties.collect::<Vec<_>>()))
}
