//! A peer averages what a party hands to the core in ten runs. The core sends nothing but what follows from that.

use crate::party::prepared::Party;
use crate::table::read::read;
use crate::types::error::Error;
use crate::types::reading::ReadOptions;
use crate::types::settings::{Keys, Noise, Settings};
use std::collections::BTreeMap;
use tempfile::TempDir;

const ROWS: usize = 400;

/// The columns after the ID.
const HEADER: [&str; 6] = ["y", "x", "neighbour", "sex", "site", "other"];

fn exact(row: usize, column: usize) -> f64 {
    (((row + 1) * (row + 7 * column + 1)) as f64).sin() * 3.0
}

/// A file, whose `x` has empty cells that `neighbour` fills.
#[derive(Clone)]
struct Study {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    options: ReadOptions,
    level: f64,
    allowed: bool,
}

fn line(row: usize) -> Vec<String> {
    let x = if row % 10 == 3 { String::new() } else { exact(row, 1).to_string() };
    let neighbour = exact(row, 1) + 0.2 * exact(row, 2);
    let (sex, site) = (["female", "male"][row % 2], ["north", "south", "west", "north", "south"][row % 5]);
    let cells = [exact(row, 0).to_string(), x, neighbour.to_string(), sex.into(), site.into()];
    [format!("P{row:04}")].into_iter().chain(cells).chain([exact(row, 3).to_string()]).collect()
}

/// The released value of each individual, by column. Those of `sex` are for men.
type Seen = BTreeMap<String, BTreeMap<usize, f64>>;

impl Study {
    fn new() -> Self {
        Self {
            header: ["id"].into_iter().chain(HEADER).map(String::from).collect(),
            rows: (0..ROWS).map(line).collect(),
            options: ReadOptions { response: "y".into(), ..ReadOptions::default() },
            level: 1.0,
            allowed: false,
        }
    }

    fn rewrite(&mut self, column: usize, spell: impl Fn(f64) -> String) {
        for cell in self.rows.iter_mut().map(|row| &mut row[column]).filter(|cell| !cell.is_empty()) {
            *cell = spell(cell.parse().unwrap());
        }
    }

    fn release(&self, keys: &TempDir) -> Result<Seen, Error> {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("lab.csv");
        let lines = [&self.header].into_iter().chain(&self.rows).map(|row| row.join(",") + "\n");
        std::fs::write(&path, lines.collect::<String>()).unwrap();
        let keys = Keys::Folder(keys.path().into());
        let mut party = Party::new(0, read(&path, &self.options)?, self.level, &Settings::default());
        party.key = Some(keys.open_or_create("lab")?);
        let noise = Noise { further_release: self.allowed, ..Noise::default() };
        Party::perturb(&mut [&mut party], &Settings { noise, ..Settings::default() }, false)?;

        let table = &party.table;
        let columns = table.features.iter().map(String::as_str).zip(table.values.chunks(table.ids.len()));
        let columns = columns.chain([(table.response_name(), table.response.as_deref().unwrap())]);
        let by_row = |(name, values): (&str, &[f64])| {
            let (name, mirrored) = if name == "sex=female" { ("sex=male", true) } else { (name, false) };
            let values = values.iter().map(|&value| if mirrored { 1.0 - value } else { value });
            (name.to_owned(), table.ids.iter().map(|id| id[1..].parse().unwrap()).zip(values).collect())
        };
        Ok(columns.map(by_row).collect())
    }
}

/// The share of the variance of `x` that the mean of these releases explains.
fn recovered(releases: &[Seen]) -> f64 {
    let pairs = (0..ROWS).filter(|row| row % 10 != 3).map(|row| {
        let seen: Vec<_> = releases.iter().filter_map(|seen| seen.get("x")?.get(&row)).collect();
        [exact(row, 1), seen.iter().copied().sum::<f64>() / seen.len() as f64]
    });
    let pairs: Vec<_> = pairs.collect();
    let mean = |of: &dyn Fn(&[f64; 2]) -> f64| pairs.iter().map(of).sum::<f64>() / pairs.len() as f64;
    let covariance =
        |a: usize, b: usize| mean(&|pair| pair[a] * pair[b]) - mean(&|pair| pair[a]) * mean(&|pair| pair[b]);
    covariance(0, 1).powi(2) / (covariance(0, 0) * covariance(1, 1))
}

/// A key folder with a fixed key, so that every figure is the same each time.
fn keys() -> TempDir {
    let folder = TempDir::new().unwrap();
    let key = super::record::open_private(&folder.path().join("lab.key")).unwrap();
    serde_json::to_writer(key, &serde_json::json!({ "version": 1, "secret": "5a".repeat(32) })).unwrap();
    folder
}

/// The first release, and one after each of nine changes to the first study.
fn ten_releases(change: impl Fn(&mut Study, usize)) -> Vec<Result<Seen, Error>> {
    let keys = keys();
    let release = |run| {
        let mut study = Study::new();
        if run > 0 {
            change(&mut study, run);
        }
        study.release(&keys)
    };
    (0..10).map(release).collect()
}

fn moved(first: &Seen, later: &Seen) -> Vec<(String, usize)> {
    let cells =
        first.iter().flat_map(|(name, cells)| cells.iter().map(move |(&row, &value)| (name, row, value)));
    let differs = |&(name, row, value): &(&String, usize, f64)| {
        later.get(name).and_then(|cells| cells.get(&row)).is_some_and(|other| (other - value).abs() > 1e-12)
    };
    cells.filter(differs).map(|(name, row, _)| (name.clone(), row)).collect()
}

type Change = fn(&mut Study, usize);

#[test]
fn unchanged_cells_keep_their_released_values() {
    let changes: [(&str, Change); 9] = [
        ("the commonest site", |study, run| {
            study.rows.extend((0..100 * (run % 3)).map(|new| line(ROWS + 5 * new + run % 3)))
        }),
        ("added rows", |study, run| study.rows.extend((ROWS..ROWS + 5 * run).map(line))),
        ("dropped rows", |study, run| drop(study.rows.drain(10 * run..20 * run))),
        ("digits", |study, run| {
            [1, 2, 3].into_iter().for_each(|column| study.rewrite(column, |x| format!("{x:.run$}")))
        }),
        ("the commoner sex", |study, run| {
            study.rows.extend((0..run).map(|new| line(ROWS + 10 * new + run % 2 * 5)))
        }),
        ("no neighbour", |study, run| study.options.exclude = vec![["neighbour", "other"][run % 2].into()]),
        ("loose IDs", |study, run| study.options.loose_ids = run % 2 == 1),
        ("another response", |study, run| {
            study.options.response = ["Y", "other", "neighbour"][run % 3].into()
        }),
        ("a new category", |study, run| {
            study.rows.extend((ROWS..ROWS + 5 * run).map(line));
            study.rows.extend([line(2 * ROWS), line(2 * ROWS + 1)]);
            study.rows.last_mut().unwrap()[5] = "east".into();
        }),
    ];
    for (name, change) in changes {
        let releases: Vec<_> = ten_releases(change).into_iter().map(|seen| seen.expect(name)).collect();
        releases.iter().for_each(|later| assert_eq!(moved(&releases[0], later), [], "{name}"));
        let (once, ten_times) = (recovered(&releases[..1]), recovered(&releases));
        assert!((0.4..0.6).contains(&once) && (ten_times - once).abs() < 1e-9, "{name}: {once}, {ten_times}");
    }
}

#[test]
fn a_renamed_column_keeps_its_released_values() {
    let releases = ten_releases(|study, run| {
        study.header[2] = format!("x{run}");
        study.rows.extend((ROWS..ROWS + 5 * run).map(line));
    });
    let first = &releases[0].as_ref().unwrap()["x"];
    for (run, later) in releases.iter().enumerate().skip(1) {
        assert!(first.iter().all(|(row, value)| later.as_ref().unwrap()[&format!("x{run}")][row] == *value));
    }
}

#[test]
fn what_could_be_averaged_is_refused() {
    let changes: [(&str, Change); 8] = [
        ("another noise level", |study, run| study.level += 0.01 * run as f64),
        ("other values", |study, run| study.rewrite(2, |x| (x * (1 + run) as f64).to_string())),
        ("other values", |study, run| study.rewrite(2, |x| (x / 1000.0 / run as f64).to_string())),
        ("other values", |study, run| study.rewrite(1, |y| (y + run as f64).to_string())),
        ("other values", |study, run| study.rows[2 * run][4] = "male".into()),
        ("other categories", |study, run| {
            study
                .rows
                .iter_mut()
                .filter(|row| row[5] == "north")
                .for_each(|row| row[5] = format!("north{run}"))
        }),
        ("other values", |study, run| {
            study.rows.iter_mut().filter(|row| row[5] == "west").for_each(|row| row[5] = format!("west{run}"))
        }),
        ("spread out", |study, run| {
            study.rows.push(line(ROWS));
            study.rows[ROWS][2] = (1000 * run).to_string();
        }),
    ];
    for (cause, change) in changes {
        for refusal in ten_releases(change).into_iter().skip(1) {
            let refusal = refusal.map(drop).expect_err(cause);
            assert!(
                matches!(&refusal, Error::FurtherRelease { what, .. } if what.contains(cause)),
                "{refusal}"
            );
        }
    }
}

#[test]
fn consent_to_a_changed_cell_renews_that_cell_alone() {
    let (keys, mut study) = (keys(), Study::new());
    let first = study.release(&keys).unwrap();
    (study.rows[0][4], study.allowed) = ("male".into(), true);
    let second = study.release(&keys).unwrap();
    assert_eq!(moved(&first, &second), [("sex=male".into(), 0)]);
    study.allowed = false;
    assert_eq!(study.release(&keys).unwrap(), second);
    assert_eq!(Study::new().release(&keys).unwrap(), first);
}

#[test]
fn an_edit_that_makes_another_category_the_commonest_keeps_the_reference() {
    let (keys, mut study) = (keys(), Study::new());
    let first = study.release(&keys).unwrap();
    study.rows[0][5] = "south".into();
    assert!(matches!(study.release(&keys), Err(Error::FurtherRelease { .. })));
    study.allowed = true;
    let second = study.release(&keys).unwrap();
    assert!(first.keys().eq(second.keys()));
    assert_eq!(moved(&first, &second), [("site=south".into(), 0)]);
}

#[test]
fn with_consent_a_peer_does_gain_from_ten_levels() {
    let releases = ten_releases(|study, run| (study.level, study.allowed) = (1.0 + 0.001 * run as f64, true));
    assert!(recovered(&releases.into_iter().map(Result::unwrap).collect::<Vec<_>>()) > 0.85);
}

#[test]
fn a_value_that_arrives_late_is_a_first_release() {
    let (keys, mut study) = (keys(), Study::new());
    let first = study.release(&keys).unwrap();
    study.rows[3][2] = "1.5".into();
    assert_eq!(moved(&first, &study.release(&keys).unwrap()), [("x".into(), 3)]);
}

#[test]
fn runs_that_start_together_release_the_same() {
    for _ in 0..5 {
        let keys = &TempDir::new().unwrap();
        let run = |extra: usize| {
            let mut study = Study::new();
            study.rows.extend((ROWS..ROWS + 5 * extra).map(line));
            move || study.release(keys).unwrap()
        };
        let seen = std::thread::scope(|scope| {
            [0, 1, 2].map(|extra| scope.spawn(run(extra))).map(|run| run.join().unwrap())
        });
        assert_eq!([moved(&seen[0], &seen[1]), moved(&seen[1], &seen[2])], [[], []]);
    }
}

#[test]
fn a_damaged_record_is_refused_and_kept() {
    let keys = keys();
    Study::new().release(&keys).unwrap();
    let path = keys.path().join("lab.cells");
    let whole = std::fs::read(&path).unwrap();
    for place in (0..whole.len()).step_by(whole.len() / 20).chain([whole.len() - 1]) {
        let mut flipped = whole.clone();
        flipped[place] ^= 4;
        for damaged in [&flipped, &whole[..place]] {
            std::fs::write(&path, damaged).unwrap();
            assert!(matches!(Study::new().release(&keys), Err(Error::Saved { .. })), "byte {place}");
            assert_eq!(std::fs::read(&path).unwrap(), damaged);
        }
    }
}
