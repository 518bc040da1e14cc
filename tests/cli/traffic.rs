//! What crosses between processes, seen by a runner that keeps a copy of everything.

use crate::support::*;
use alb::{
    Error,
    cli::Cli,
    runner::{Port, Route, Runner, Task, Transport, drive},
};
use alb_core::LinkError;
use serde::Serialize;
use std::{
    cell::RefCell,
    collections::{HashMap, HashSet, VecDeque},
    ops::ControlFlow,
    task::{Poll, Waker},
};

type Mail = HashMap<(usize, usize, usize), VecDeque<Vec<u8>>>;

#[derive(Default)]
struct Recorder {
    seen: RefCell<Vec<Vec<u8>>>,
    mail: RefCell<Mail>,
}

impl Recorder {
    fn keep<T: Serialize>(&self, value: T) -> T {
        self.seen.borrow_mut().push(postcard::to_stdvec(&value).unwrap());
        value
    }
}

impl Transport for Recorder {
    fn send(&self, Route { from, to, channel }: Route, message: &[u8]) -> Result<(), LinkError> {
        self.seen.borrow_mut().push(message.into());
        self.mail.borrow_mut().entry((from, to, channel)).or_default().push_back(message.into());
        Ok(())
    }

    fn poll_receive(
        &self,
        Route { from, to, channel }: Route,
        into: &mut [u8],
        _: &Waker,
    ) -> Poll<Result<usize, LinkError>> {
        let message = self.mail.borrow_mut().entry((from, to, channel)).or_default().pop_front();
        message.map_or(Poll::Pending, |message| {
            into[..message.len()].copy_from_slice(&message);
            Poll::Ready(Ok(message.len()))
        })
    }
}

impl Runner for Recorder {
    fn gather<T: Serialize>(&self, items: Vec<T>) -> Result<Option<Vec<T>>, Error> {
        Ok(Some(self.keep(items)))
    }

    fn broadcast<T: Serialize>(&self, value: Option<T>) -> Result<T, Error> {
        Ok(self.keep(value.unwrap()))
    }

    fn run<S, T>(
        &self,
        _: &[usize],
        tasks: Vec<Task<S>>,
        work: impl AsyncFn(S, Port<'_>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        drive(self, tasks, &work, Waker::noop(), || ControlFlow::Continue(()))
    }
}

/// Every message of a command, in which a word that starts with `./` is a path in the folder.
fn record(folder: &Folder, line: &str) -> Vec<Vec<u8>> {
    let word =
        |word: &str| word.strip_prefix("./").map_or(word.into(), |name| folder.path(name).into_os_string());
    let recorder = Recorder::default();
    Cli::new("alb", ["alb", "--quiet"].into_iter().chain(line.split(' ')).map(word))
        .unwrap()
        .run(&recorder)
        .unwrap();
    recorder.seen.take()
}

#[test]
fn with_noise_no_exact_value_or_key_crosses() {
    let folder = Folder::example();
    // A response on a row without features takes a way of its own.
    folder.edit("mri.csv", |rows| rows[1][2..].iter_mut().for_each(String::clear));
    let cells = FILES.split(' ').flat_map(|file| folder.rows(file).split_off(1)).flatten();
    // A number such as 1.125 is mostly zero bytes, which any message can spell by chance.
    let values = cells.flat_map(|cell| cell.parse::<f64>());
    let exact: HashSet<_> =
        values.filter(|value| value.to_bits().trailing_zeros() < 16).map(f64::to_le_bytes).collect();
    let fit = |options: &str| {
        record(
            &folder,
            &format!("fit ./csf.csv ./mri.csv ./pet.csv {QUICK} --out ./out --infer gfap {options}"),
        )
    };
    let found = |messages: &[Vec<u8>], wanted: &HashSet<[u8; 8]>| {
        messages
            .iter()
            .flat_map(|message| message.array_windows())
            .filter(|bytes| wanted.contains(*bytes))
            .count()
    };
    assert!(found(&fit("--noise 0"), &exact) > 100, "exact responses do cross");

    let mut messages = fit("--noise 0.5 --noise-keys ./keys");
    messages.extend(record(&folder, "predict ./out ./csf.csv ./mri.csv --out ./p.csv --noise-keys ./keys"));
    assert_eq!(found(&messages, &exact), 0);
    let secret = folder.json("keys/mri.key")["secret"].as_str().unwrap().to_owned();
    let forms = [
        secret.as_bytes()[..8].try_into().unwrap(),
        u64::from_str_radix(&secret[..16], 16).unwrap().to_be_bytes(),
    ];
    assert_eq!(found(&messages, &forms.into()), 0);
}

#[test]
fn a_prediction_takes_one_number_for_each_individual_of_a_party() {
    let folder = Folder::example();
    folder.quick_fit("").done();
    for file in ["csf.csv", "mri.csv"] {
        folder.edit(file, |rows| drop_column(rows, "cognition"));
    }
    let messages = record(&folder, "predict ./out ./csf.csv ./mri.csv --out ./p.csv");
    let (last, earlier) = messages.split_last().unwrap();
    let predictors: Vec<(usize, Vec<f64>)> = postcard::from_bytes(last).unwrap();
    assert_eq!(predictors.iter().map(|(_, predictor)| predictor.len()).collect::<Vec<_>>(), [400, 400]);
    // What came before is the IDs, of eight bytes each, a byte for their holders, and too little else for a number with each.
    assert!(earlier.iter().map(Vec::len).sum::<usize>() < 800 * 9 + 1500);
}
