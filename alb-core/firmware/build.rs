//! Puts one party's simulated records into the log, as a sensor would have logged them.
//!
//! `ALB_RECORDS` names a plain CSV file: an ID, the response, and then readings with up to three decimals.

use alb_core::Id;
use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::var("ALB_RECORDS").map_err(|_| "ALB_RECORDS must name a CSV file; ./run makes one")?;
    println!("cargo::rerun-if-env-changed=ALB_RECORDS");
    println!("cargo::rerun-if-changed={path}");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg=-Tlink.x");

    let text = fs::read_to_string(&path)?;
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let (header, rows) = lines.split_first().ok_or("the file is empty")?;
    if header.len() < 2 || rows.iter().any(|row| row.len() != header.len()) {
        return Err("every row needs an ID, a response and a cell for each reading".into());
    }
    let ids: Vec<_> = rows.iter().map(|row| Id::new(row[0].as_bytes())).collect();
    let response = rows.iter().map(|row| row[1].parse()).collect::<Result<Vec<f64>, _>>()?;
    let column = |index: usize| rows.iter().map(|row| thousandths(row[index])).collect::<Result<Vec<_>, _>>();
    let readings = (2..header.len()).map(column).collect::<Result<Vec<_>, _>>()?;
    let logged = r#"#[unsafe(link_section = ".log")] pub static"#;
    let code = format!(
        "pub const ROWS: usize = {};
         pub const FEATURES: usize = {};
         pub const RESPONSE_NAME: &str = {:?};
         pub static NAMES: [&str; FEATURES] = {:?};
         {logged} IDS: [Id; ROWS] = {ids:?};
         {logged} RESPONSE: [f64; ROWS] = {response:?};
         {logged} READINGS: [[i16; ROWS]; FEATURES] = {readings:?};",
        rows.len(),
        readings.len(),
        header[1],
        &header[2..],
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("records.rs"), code)?)
}

fn thousandths(cell: &str) -> Result<i16, String> {
    let value: f64 = cell.parse().map_err(|_| format!("'{cell}' is not a number"))?;
    let count = (value * 1000.0).round() as i16;
    let exact = f64::from(count) / 1000.0 == value;
    exact.then_some(count).ok_or_else(|| format!("{cell} is not a 16-bit count of thousandths"))
}
