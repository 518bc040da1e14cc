//! A device on your desk: `device SOCKET NOISE KEY_FILE`. Only `main` needs `std`.

use alb_core::serial::{self, Device, Ended};
use alb_core::{Feature, Id, NoiseKey, Options, Privacy};
use core::sync::atomic::AtomicBool;
use embedded_io::{Read, Write};

const ROWS: usize = 200;
const NAMES: [&str; 2] = ["pulse", "steps"];
const VALUES: usize = serial::values_len(ROWS, NAMES.len(), &Options::DEFAULT);
const WORKSPACE: usize = serial::workspace_len(ROWS, NAMES.len(), 4, &Options::DEFAULT); // up to 4 parties

/// While this is true, a timer interrupt should write `serial::HEARTBEAT`.
static BUSY: AtomicBool = AtomicBool::new(false);

/// Takes part in one fit, and returns this party's part of the model.
fn take_part(uart: &mut (impl Read + Write), ids: &[Id], privacy: Privacy) -> Result<[Feature; 2], Ended> {
    // Made-up readings, one whole column after another.
    let mut values: [f64; VALUES] = core::array::from_fn(|cell| (cell * cell % 401) as f64);
    let mut features = [Feature::default(); NAMES.len()];
    let device = Device {
        ids,
        names: &NAMES,
        response_name: None,
        response: &[f64::NAN; ROWS],
        values: &mut values,
        privacy: Some(privacy),
        allow_exact_within: false,
        features: &mut features,
        workspace: &mut [0.0; WORKSPACE],
    };
    device.serve::<{ Options::DEFAULT.folds }>(uart, &BUSY)?;
    Ok(features)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, socket, level, key] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: device SOCKET NOISE KEY_FILE".into());
    };
    let key = NoiseKey(std::fs::read(key)?.try_into().map_err(|_| "a key has 32 bytes")?);
    let privacy = Privacy::Noise { level: level.parse()?, key: &key, gaps: None };
    let ids: Vec<_> = (1..=ROWS).map(|row| Id::new(format!("SIM{:04}", 3 * row).as_bytes())).collect();
    let (stream, _) = std::os::unix::net::UnixListener::bind(socket)?.accept()?;
    std::fs::remove_file(socket)?;
    let ended = take_part(&mut embedded_io_adapters::std::FromStd::new(stream), &ids, privacy);
    for (name, feature) in NAMES.iter().zip(ended.map_err(|ended| format!("{ended:?}"))?) {
        println!("{name}: {}", feature.coefficient);
    }
    Ok(())
}
