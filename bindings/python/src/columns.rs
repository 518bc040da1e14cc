//! Python's objects as columns and as options.

use alb::bridge::{Column, Value};
use alb::input::Values;
use pyo3::buffer::{Element, PyUntypedBuffer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple};
use std::{borrow::Cow, io, slice};

/// A one-dimensional array, which cannot move or be freed while this lives.
pub struct Array(PyUntypedBuffer);

impl Array {
    fn new(object: &Bound<PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(object)?;
        if buffer.dimensions() != 1 || buffer.suboffsets().is_some() {
            return Err(PyTypeError::new_err("a column must have one dimension"));
        }
        Ok(Self(buffer))
    }

    /// Its items, if they are of this type.
    fn items<T: Element>(&self) -> Option<impl Iterator<Item = T>> {
        let (start, stride) = (self.0.as_typed::<T>().ok()?.buf_ptr().cast::<T>(), self.0.strides()[0]);
        // SAFETY: the buffer has this many items of this type, `stride` bytes apart.
        Some(
            (0..self.0.item_count())
                .map(move |row| unsafe { start.byte_offset(row as isize * stride).read_unaligned() }),
        )
    }

    /// Its items, if they can be read as they lie.
    fn doubles(&self) -> Option<&[f64]> {
        let buffer = self
            .0
            .as_typed::<f64>()
            .ok()
            .filter(|buffer| buffer.is_c_contiguous() && buffer.item_count() > 0)?;
        // SAFETY: `as_typed` has checked the type and the alignment. The manual says not to change a frame during a call.
        Some(unsafe { slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.item_count()) })
    }

    fn converted(&self) -> io::Result<Values<'static>> {
        let doubles = self.items::<f64>().map(|items| Values::Numbers(items.collect()));
        doubles
            .or_else(|| self.items::<f32>().map(Values::from_floats))
            .or_else(|| self.items::<i64>().map(|items| Values::Integers(items.map(Some).collect())))
            .ok_or_else(|| io::Error::other("its numbers are of an unknown type"))
    }
}

/// A column as `_frames.py` hands it over.
pub enum Held {
    Array(Array),
    /// A function that returns an array.
    Deferred(Py<PyAny>),
    Values(Values<'static>),
    Other,
}

impl Held {
    pub fn new(column: &Bound<PyAny>) -> PyResult<Self> {
        Ok(if column.is_none() {
            Self::Other
        } else if let Ok(cells) = column.cast::<PyList>() {
            Self::Values(texts(cells)?)
        } else if column.is_instance_of::<PyTuple>() {
            let (levels, codes): (Vec<String>, Bound<PyAny>) = column.extract()?;
            let codes = Array::new(&codes)?;
            let codes =
                codes.items::<i64>().ok_or_else(|| PyTypeError::new_err("codes must be of type int64"))?;
            Self::Values(Values::Factor { levels, codes: codes.map(|code| code.try_into().ok()).collect() })
        } else if column.is_callable() {
            Self::Deferred(column.clone().unbind())
        } else {
            Self::Array(Array::new(column)?)
        })
    }

    /// Text and categories move into the column, and numbers are lent to it.
    pub fn column(&mut self) -> Column<'_> {
        match self {
            Self::Array(array) => {
                let array = &*array;
                match array.doubles() {
                    Some(doubles) => Column::Ready(Values::Numbers(Cow::Borrowed(doubles))),
                    None => Column::Deferred(Box::new(|| array.converted())),
                }
            }
            Self::Deferred(function) => {
                let function = &*function;
                Column::Deferred(Box::new(|| {
                    Python::attach(|py| Array::new(&function.bind(py).call0()?)?.converted())
                }))
            }
            Self::Values(values) => Column::Ready(std::mem::replace(values, Values::Text(Vec::new()))),
            Self::Other => Column::Other("lists, records or other objects"),
        }
    }
}

/// Each cell as it prints, and `None` as a missing one.
fn texts(cells: &Bound<PyList>) -> PyResult<Values<'static>> {
    let text = |cell: Bound<PyAny>| (!cell.is_none()).then(|| PyBackedStr::try_from(cell.str()?)).transpose();
    let cells = cells.iter().map(text).collect::<PyResult<Vec<_>>>()?;
    Ok(Values::joined(cells.iter().map(|cell| cell.as_deref().unwrap_or_default())))
}

/// An option's value, which `_calls.py` has made of booleans, strings, lists and dictionaries.
pub fn value(object: &Bound<PyAny>) -> PyResult<Value> {
    Ok(if let Ok(switch) = object.cast::<PyBool>() {
        Value::Switch(switch.is_true())
    } else if let Ok(text) = object.cast::<PyString>() {
        Value::Text(text.to_str()?.into())
    } else if let Ok(entries) = object.cast::<PyDict>() {
        Value::Named(named_values(entries)?)
    } else {
        Value::List(object.try_iter()?.map(|item| value(&item?)).collect::<PyResult<_>>()?)
    })
}

pub fn named_values(entries: &Bound<PyDict>) -> PyResult<Vec<(String, Value)>> {
    entries.iter().map(|(name, item)| Ok((name.extract()?, value(&item)?))).collect()
}
