//! Fits whose reports are tested, with or without a browser.

use alb::{Difference, Fitted, Infer, NoInterval, Related, Settings, Table, input};
use std::{fs, path::Path};
use tempfile::TempDir;

/// Names that would run, load something, end an element or turn the text round, if they were not escaped.
pub const HOSTILE: [&str; 8] = [
    "</script><script>alert(1)</script>",
    "<img src=missing.png onerror=alert(2)>",
    "\"'></text></svg><b id=injected>",
    "<!--<script>",
    "</title></style>]]>&amp;",
    "${alert(3)} {{ x }} \\u003c |a|b",
    "__proto__",
    "海馬 \u{202e}reversed \u{1b}[31m",
];

/// The example study.
pub fn example(settings: &Settings) -> Fitted {
    let options = input::ReadOptions { response: "cognition".into(), ..Default::default() };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/example");
    let read = |file| input::read(&folder.join(file), &options).unwrap();
    alb::fit(["csf.csv", "mri.csv", "pet.csv"].map(read).into(), settings).unwrap()
}

pub fn with_intervals() -> Settings {
    Settings { infer: Infer::All, ..Settings::default() }
}

/// A party with irregular values for some individuals. Each feature adds `effect` times its value to their
/// response, which the party holds if there is an effect.
pub fn party(name: &str, rows: impl Iterator<Item = u32>, features: &[&str], effect: Option<f64>) -> Table {
    let rows: Vec<_> = rows.collect();
    let salt = name.bytes().map(f64::from).sum::<f64>();
    let wave = |row: u32, column: usize| (f64::from(row * row) * (0.7 + column as f64 * 0.61 + salt)).sin();
    let values = (0..features.len()).flat_map(|column| rows.iter().map(move |&row| wave(row, column)));
    let signal = |row| (0..features.len()).map(|column| wave(row, column)).sum::<f64>();
    let response =
        effect.map(|effect| rows.iter().map(|&row| effect * signal(row) + wave(row, 99)).collect());
    let ids = rows.iter().map(|row| format!("person{row}")).collect();
    Table::from_matrix(
        name,
        ids,
        features.iter().map(|&name| name.into()).collect(),
        values.collect(),
        response,
    )
    .unwrap()
}

/// A fit with the hostile names in every place that takes a user's text.
pub fn hostile() -> Fitted {
    let tables =
        vec![party(HOSTILE[0], 0..200, &HOSTILE, Some(1.0)), party(HOSTILE[1], 60..260, &["z"], None)];
    let names = |range: std::ops::Range<usize>| HOSTILE[range].iter().map(|&name| name.into()).collect();
    let settings = Settings { adjust: names(2..4), tests: vec![names(2..8)], ..with_intervals() };
    let mut fitted = alb::fit(tables, &settings).unwrap();
    let party = &mut fitted.results.parties[0];
    let indicator = serde_json::json!({ "column": HOSTILE[2], "level": HOSTILE[1], "reference": HOSTILE[0] });
    party.features[2].indicator = serde_json::from_value(indicator).unwrap();
    party.notes.extend(HOSTILE.map(String::from));
    party.warnings.extend(HOSTILE.map(String::from));
    party.noise = 0.5;
    party.differences.extend(HOSTILE.map(|name| Difference {
        block: 1,
        feature: Some(name.into()),
        difference: 0.5,
    }));
    party.features[0].inference = Some(Err(NoInterval::Dependent(Default::default())));
    party.features[0].depends_on =
        HOSTILE.map(|name| Related { party: None, feature: Some(name.into()) }).into();
    fitted
}

/// The example's results, repeated to 64 parties with 100,032 features between them.
pub fn widened(settings: &Settings) -> Fitted {
    let mut fitted = example(settings);
    let small = std::mem::take(&mut fitted.results.parties);
    for (index, mut party) in small.into_iter().cycle().take(64).enumerate() {
        party.name = format!("site{index}");
        party.overlaps = (0..64).map(|other| (index * other % 300) as u32).collect();
        party.features = party.features.iter().cycle().take(1563).cloned().collect();
        for (place, feature) in party.features.iter_mut().enumerate() {
            feature.feature = format!("gene{}", index * 1563 + place);
            feature.value *= f64::from(place < 16);
        }
        fitted.results.parties.push(party);
    }
    fitted
}

/// The report that saving a fit writes.
pub fn report(fitted: &Fitted, response: &str) -> String {
    let folder = TempDir::new().unwrap();
    fitted.save(folder.path(), response).unwrap();
    fs::read_to_string(folder.path().join("report.html")).unwrap()
}
