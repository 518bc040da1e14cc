//! `alb._native`, which hands Python's data to [`alb::bridge`]. `_native.pyi` describes it.
#![cfg(feature = "python")]

mod columns;

use alb::bridge::{self, Cells, Fault, Frame, Host, Language, Request, Saved, Table};
use columns::Held;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict};
use std::{ffi::OsString, path::PathBuf};

/// `lambda` is a word of the language.
const PYTHON: Language =
    Language { renamed: &[("block", "blocks"), ("lambda", "lambda_"), ("out", "folder")], first_row: 0 };

/// A frame's name, its number of rows, and its named columns.
type Given<Column> = (String, usize, Vec<(String, Column)>);

struct Interpreter {
    say: Py<PyAny>,
}

impl Host for Interpreter {
    type Interrupt = PyErr;

    fn say(&mut self, line: &str) -> PyResult<()> {
        Python::attach(|py| self.say.call1(py, (line,)).map(drop))
    }

    fn poll(&mut self) -> PyResult<()> {
        Python::attach(|py| py.check_signals())
    }
}

#[pyfunction]
fn run<'py>(
    command: String,
    frames: Vec<Given<Bound<'py, PyAny>>>,
    options: &Bound<'py, PyDict>,
    saved: (Bound<'py, PyDict>, Option<PathBuf>),
    operand: OsString,
    say: Py<PyAny>,
    terminal: bool,
) -> PyResult<Bound<'py, PyDict>> {
    let py = options.py();
    let hold = |(name, rows, columns): Given<Bound<PyAny>>| {
        let columns = columns.into_iter().map(|(name, column)| Ok((name, Held::new(&column)?)));
        Ok((name, rows, columns.collect::<PyResult<_>>()?))
    };
    let mut held: Vec<Given<Held>> = frames.into_iter().map(hold).collect::<PyResult<_>>()?;
    let frames = held.iter_mut().map(|(name, rows, columns)| {
        let columns = columns.iter_mut().map(|(name, held)| (name.clone(), held.column()));
        Frame { name: name.clone(), rows: *rows, columns: columns.collect() }
    });
    let files = saved.0.iter().map(|(name, file)| Ok((name.extract()?, file.extract::<&[u8]>()?.into())));
    let request = Request {
        command,
        frames: frames.collect(),
        options: columns::named_values(options)?,
        saved: Saved { files: files.collect::<PyResult<_>>()?, keys: saved.1 },
        operand,
        language: PYTHON,
        terminal,
    };
    let mut interpreter = Interpreter { say };
    let outcome = py.detach(|| bridge::run(request, &mut interpreter))?;

    let answer = PyDict::new(py);
    answer.set_item("warnings", outcome.warnings)?;
    match outcome.result {
        Ok(reply) => {
            let files = PyDict::new(py);
            for (name, file) in reply.saved.files {
                files.set_item(name, PyBytes::new(py, &file))?;
            }
            answer.set_item("saved", (files, reply.saved.keys.map(PathBuf::into_os_string)))?;
            let tables = PyDict::new(py);
            for (name, columns) in reply.tables {
                tables.set_item(name, table(py, columns)?)?;
            }
            answer.set_item("tables", tables)?;
            answer.set_item("details", reply.details.to_string())?;
            answer.set_item("text", reply.text)?;
            answer.set_item("notes", reply.notes)?;
        }
        Err(failure) => answer.set_item("failure", (failure.fault == Fault::Input, failure.message))?,
    }
    Ok(answer)
}

fn table(py: Python, table: Table) -> PyResult<Bound<PyDict>> {
    let columns = PyDict::new(py);
    for (name, cells) in table {
        match cells {
            Cells::Text(texts) => columns.set_item(name, texts)?,
            Cells::Numbers(numbers) => {
                let bytes: Vec<u8> = numbers.into_iter().flat_map(f64::to_ne_bytes).collect();
                columns.set_item(name, PyByteArray::new(py, &bytes))?;
            }
        }
    }
    Ok(columns)
}

#[pyfunction]
fn option_names(command: &str) -> Vec<String> {
    bridge::option_names(command, PYTHON.renamed)
}

#[pyfunction]
fn main(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| alb::cli::run(words))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(option_names, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
