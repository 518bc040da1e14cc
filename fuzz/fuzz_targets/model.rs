//! Reads the input as a model part, then again under a correct checksum, and predicts with what is accepted.
//!
//! Either may end in an error or in finite predictions, but not in a panic or a hang.
#![no_main]

use alb::{
    Block, Keys, Model, NoiseKey, Part,
    input::{Encoding, ReadOptions, read_for_prediction},
};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::{fs, path::Path};

/// The parties of the saved models in `fixtures/model`, which seed the corpus.
const PARTIES: [&str; 3] = ["csf", "mri", "pet"];
const NEW_FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/model/new");

fuzz_target!(|bytes: &[u8]| {
    let _ = Part::from_bytes(bytes);
    let Ok(envelope) = serde_json::from_slice::<Value>(bytes) else { return };
    let (part, text) = (&envelope["part"], envelope["part"].to_string());
    let sha256 = hex::encode(Sha256::digest(&text));
    let sealed = format!(r#"{{"format":"alb-model","version":1,"sha256":"{sha256}","part":{text}}}"#);
    if Part::from_bytes(sealed.as_bytes()).is_ok()
        && let Some(party) = PARTIES.into_iter().find(|party| part["party"] == *party)
    {
        predict(party, &sealed, &part["encoding"]);
    }
});

fn predict(party: &str, sealed: &str, encoding: &Value) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("model")).unwrap();
    fs::write(folder.path().join(format!("model/{party}.json")), sealed).unwrap();
    let model = Model::load(&folder, &[party]).expect("what was accepted loads");

    let features: Vec<String> = serde_json::from_value(encoding["columns"].clone()).unwrap_or_default();
    let ids = ["a", "b", "c", "d", "e"].map(String::from);
    let cells = [0.0, 1.0, f64::NAN, 1.0, -2.5, f64::NAN, 1e6];
    let values: Vec<_> = cells.into_iter().cycle().take(ids.len() * features.len()).collect();
    let keys = Keys::Given([(party.into(), NoiseKey(std::array::from_fn(|byte| byte as u8)))].into());
    match model.predict(&[Block { party, ids: &ids, features: &features, values: &values }], &keys) {
        Ok(predictions) => assert!(predictions.values.iter().all(|value| value.is_finite())),
        Err(error) => assert!(!error.to_string().is_empty()),
    }

    // Only a file has text, and so meets the encoding's categories.
    let encoding: Encoding = serde_json::from_value(encoding.clone()).expect("it was accepted in the part");
    let file = Path::new(NEW_FILES).join(format!("{party}.csv"));
    if let Ok(data) = read_for_prediction(&file, &encoding, &ReadOptions::default()) {
        assert_eq!(data.values.len(), data.ids.len() * encoding.features().len());
    }
}

// Most changes to bytes break the JSON, so two in three changes are to its values.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    if !seed.is_multiple_of(3)
        && let Ok(mut envelope) = serde_json::from_slice::<Value>(&data[..size])
        && let Some(part) = envelope.get_mut("part")
    {
        change(part, &mut |bound| random.next_u32() as usize % bound);
        let text = envelope.to_string();
        if text.len() <= max_size {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    fuzzer_mutate(data, size, max_size)
});

/// Changes one value somewhere within. `below` draws a number under its bound.
fn change(value: &mut Value, below: &mut dyn FnMut(usize) -> usize) {
    match value {
        Value::Object(fields) if !fields.is_empty() && below(16) > 0 => {
            // Large fields hold most of the structure, so the larger of two is taken.
            let mut fields: Vec<_> = fields.values_mut().collect();
            let drawn = [below(fields.len()), below(fields.len())];
            let [a, b] = drawn.map(|field| fields[field].to_string().len());
            change(fields[drawn[usize::from(b > a)]], below);
        }
        Value::Array(items) if !items.is_empty() => {
            let (at, other) = (below(items.len()), below(items.len()));
            match below(12) {
                0 => drop(items.remove(at)),
                1 => items.insert(at, items[other].clone()),
                2 => items.swap(at, other),
                3 => items.truncate(at),
                _ => change(&mut items[at], below),
            }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) if below(2) == 0 => {
            *value = match number.as_f64().filter(|_| number.is_f64()) {
                Some(number) => json!(number * [-1.0, 0.5, 2.0, 1e-30, 1e30][below(5)]),
                None => json!(below(20)),
            }
        }
        _ => {
            let odd =
                json!([null, 0, 1, -1, u32::MAX, u64::MAX, 5e-324, 3e38, f64::MAX, "", "yes-no", [], {}]);
            *value = odd[below(odd.as_array().map_or(1, Vec::len))].clone();
        }
    }
}
