//! The wire format, on literal bytes, and where messages go.

use crate::data::Design;
use crate::fixed;
use crate::network::{Message, Party, Run};
use std::cell::RefCell;

fn traffic(parties: &[Party], run: Run) -> Vec<Message> {
    let messages = RefCell::new(vec![]);
    let record = |message: &Message| {
        messages.borrow_mut().push(message.clone());
        (vec![message.bytes.clone()], 0)
    };
    Run { fault: Some(&record), ..run }.fit(parties).unwrap();
    messages.into_inner()
}

/// Reads a rounding and one run of rows as docs/wire.md says, if the bytes are just that.
pub fn unpack(bytes: &[u8], rows: usize) -> Option<Vec<f64>> {
    match *bytes {
        [1, bits, low, high, ref codes @ ..] => {
            let (bits, step) =
                (usize::from(bits), f64::from_bits(u64::from(u16::from_le_bytes([low, high])) << 49));
            let (mut rest, mut numbers) = (codes, vec![-(2f64.powi(bits as i32 - 1)); rows]);
            for chunk in numbers.chunks_mut(64) {
                for lowest in (0..bits).step_by(8) {
                    let width = (bits - lowest).min(8);
                    let plane = rest.split_off(..(chunk.len() * width).div_ceil(8))?;
                    for bit in (0..chunk.len() * width).filter(|bit| plane[bit / 8] >> (bit % 8) & 1 == 1) {
                        chunk[bit / width] += 2f64.powi((lowest + bit % width) as i32);
                    }
                }
            }
            rest.is_empty().then(|| numbers.iter().map(|number| number * step).collect())
        }
        [2, ref numbers @ ..] if numbers.len() == 8 * rows => {
            Some(numbers.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
        }
        _ => None,
    }
}

#[test]
fn messages_have_the_documented_bytes() {
    let party = |response: [f64; 4]| Party {
        individuals: vec![0, 1, 2, 3],
        response: response.into(),
        columns: vec![vec![1.0, -1.0, 1.0, -1.0]],
    };
    let parties = [party([2.0, -2.0, 2.0, -2.0]), party([f64::NAN; 4])];
    let messages = traffic(&parties, Run { options: fixed(1.0, 0.5, 0.25), ..Run::default() });
    let hex = |message: &Message| message.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let sent: Vec<_> = messages.iter().filter(|message| message.from == 0).map(hex).collect();
    let hello = [
        "000000",                                                 // Hello, sequence 0
        "040201",                                                 // version, parties, teams
        "02",                                                     // discom
        "01000000000000f03f01000000000000e03f01000000000000d03f", // lambda and the alphas
        "0005",                                                   // no grid, five folds
        "95d626e80b2e113e",                                       // tolerance
        "01000000",                                               // seed, intervals, exact within, family
        "03088008",                                               // channels, batch, capacity
        "0000000000000000",                                       // noise
        "01",                                                     // compare responses
        "000007", // holders lent, groups to test, capabilities
    ];
    assert_eq!(sent[0], hello.concat());
    // Four IDs and no more to come. The first is the SHA-256 of "3", and has a response.
    assert!(sent[1].starts_with(&["010100", "0401", "4e07408562bedb8b60ce05c1decfe3ad", "01"].concat()));
    // The responses of "3", "0", "1" and "2", which is the order of their digests.
    assert_eq!(
        sent[2],
        ["020200", "00000000000000c0", "0000000000000040", "00000000000000c0", "0000000000000040"].concat()
    );
    // The roll call: it fits, with one feature and none adjusted for.
    assert_eq!(sent[3], "090300020100");
}

#[test]
fn parties_that_share_nobody_exchange_scalars_only() {
    let parties = Design { patterns: vec![(0b011, 50), (0b110, 50)], ..Design::pairs(0, 4) }.draw(1);
    let messages = traffic(&parties, Run { options: fixed(0.1, 0.5, 0.25), ..Run::default() });
    let sweep_lengths = |to: usize| {
        let sweeps = messages
            .iter()
            .filter(|message| (message.from, message.to, message.channel, message.bytes[0]) == (0, to, 0, 4));
        sweeps.map(|message| message.bytes.len()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!([sweep_lengths(1), sweep_lengths(2)], [[3 + 10, 3 + 10 + 8 * 50].into(), [3 + 10].into()]);
}

#[test]
fn a_default_fit_on_wide_data_sends_less_than_the_parties_hold() {
    let parties = Design::pairs(150, 300).with_complete(60).draw(1);
    let held: usize = parties.iter().map(|party| 8 * party.columns.concat().len()).sum();
    let sent: usize = traffic(&parties, Run::default()).iter().map(|message| message.bytes.len()).sum();
    assert!(sent < held * 3 / 4, "{sent} of {held}");
}
