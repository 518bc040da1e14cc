//! R's objects as columns and as options.

use alb::bridge::{Column, Frame, Saved, Value};
use alb::input::Values;
use savvy::{Error, Result, TypedSexp, savvy_err};
use savvy::{IntegerSexp, ListSexp, LogicalSexp, NotAvailableValue, RawSexp, RealSexp, Sexp, StringSexp};
use std::borrow::Cow;

pub fn field<T: TryFrom<Sexp, Error = Error>>(list: &ListSexp, name: &str) -> Result<T> {
    list.get(name).ok_or_else(|| savvy_err!("this object is damaged: it has no {name}"))?.try_into()
}

/// A frame as `R/frames.R` hands it over.
pub struct HeldFrame {
    name: String,
    rows: usize,
    names: StringSexp,
    columns: Vec<Held>,
}

enum Held {
    /// This many columns, one after another.
    Doubles(RealSexp, usize),
    Integers(IntegerSexp, usize),
    /// The bits of whole numbers, as the package bit64 keeps them.
    Long(RealSexp),
    Logical(LogicalSexp),
    Text(StringSexp),
    Factor(IntegerSexp, StringSexp),
    Labelled(RealSexp, RealSexp, StringSexp),
    Other,
}

impl HeldFrame {
    pub fn new(frame: Sexp) -> Result<Self> {
        let frame: ListSexp = frame.try_into()?;
        let columns: ListSexp = field(&frame, "columns")?;
        Ok(Self {
            name: field::<&str>(&frame, "name")?.into(),
            rows: field::<i32>(&frame, "rows")? as usize,
            names: field(&frame, "names")?,
            columns: columns.values_iter().map(Held::new).collect::<Result<_>>()?,
        })
    }

    pub fn frame(&self) -> Frame<'_> {
        let columns = self.columns.iter().flat_map(Held::columns);
        let columns = self.names.iter().map(String::from).zip(columns).collect();
        Frame { name: self.name.clone(), rows: self.rows, columns }
    }
}

impl Held {
    fn new(column: Sexp) -> Result<Self> {
        let is = |class| column.get_class().is_some_and(|classes| classes.contains(&class));
        let (is_long, is_factor) = (is("integer64"), is("factor"));
        let width = column.get_dim().and_then(|size| size.get(1)).map_or(1, |&width| width as usize);
        let levels = column.get_attrib("levels")?.filter(|_| is_factor);
        Ok(match (column.into_typed(), levels) {
            (TypedSexp::Real(bits), _) if is_long => Self::Long(bits),
            (TypedSexp::Real(numbers), _) => Self::Doubles(numbers, width),
            (TypedSexp::Integer(codes), Some(levels)) => Self::Factor(codes, levels.try_into()?),
            (TypedSexp::Integer(numbers), None) => Self::Integers(numbers, width),
            (TypedSexp::Logical(values), _) => Self::Logical(values),
            (TypedSexp::String(texts), _) => Self::Text(texts),
            (TypedSexp::List(parts), _) => {
                Self::Labelled(field(&parts, "numbers")?, field(&parts, "codes")?, field(&parts, "labels")?)
            }
            _ => Self::Other,
        })
    }

    fn columns(&self) -> Vec<Column<'_>> {
        let known = |number: &i32| (!number.is_na()).then_some(*number);
        let text = |text: &'static str| if text.is_na() { "" } else { text };
        vec![match self {
            Self::Doubles(numbers, width) => {
                let column = |numbers| Column::Ready(Values::Numbers(Cow::Borrowed(numbers)));
                return split(numbers.as_slice(), *width).map(column).collect();
            }
            Self::Integers(numbers, width) => {
                let column = |numbers| whole(numbers, move |number| known(number).map(i64::from));
                return split(numbers.as_slice(), *width).map(column).collect();
            }
            Self::Long(bits) => {
                whole(bits.as_slice(), |bits| Some(bits.to_bits() as i64).filter(|&n| n != i64::MIN))
            }
            Self::Logical(values) => {
                let values = values.as_slice_raw().iter().map(|value| known(value).map(|value| value != 0));
                Column::Ready(Values::Logical(values.collect()))
            }
            Self::Text(texts) => Column::Ready(Values::joined(texts.iter().map(text))),
            Self::Factor(codes, levels) => Column::Ready(Values::Factor {
                levels: levels.iter().map(|level| text(level).into()).collect(),
                codes: codes.iter().map(|code| known(code).map(|code| (code - 1) as u32)).collect(),
            }),
            Self::Labelled(numbers, codes, labels) => Column::Labelled {
                numbers: numbers.as_slice().into(),
                labels: codes.iter().copied().zip(labels.iter().map(String::from)).collect(),
            },
            Self::Other => Column::Other("lists, records or other objects"),
        }]
    }
}

/// A matrix's columns.
fn split<T>(cells: &[T], width: usize) -> impl Iterator<Item = &[T]> {
    let rows = cells.len() / width.max(1);
    (0..width).map(move |column| &cells[column * rows..][..rows])
}

fn whole<'a, T: Sync>(cells: &'a [T], number: impl Fn(&T) -> Option<i64> + Send + Sync + 'a) -> Column<'a> {
    Column::Deferred(Box::new(move || Ok(Values::Integers(cells.iter().map(&number).collect()))))
}

/// An option's value, which `R/call.R` has made of lists and of single values.
fn value(object: Sexp) -> Result<Value> {
    let is_named = object.get_names().is_some();
    Ok(match Sexp(object.0).into_typed() {
        TypedSexp::List(entries) if is_named => Value::Named(named_values(&entries)?),
        TypedSexp::List(items) => Value::List(items.values_iter().map(value).collect::<Result<_>>()?),
        TypedSexp::Logical(_) => Value::Switch(object.try_into()?),
        // R's own text for a number has only 15 digits.
        TypedSexp::Real(_) => Value::Text(f64::try_from(object)?.to_string()),
        _ => Value::Text(<&str>::try_from(object)?.into()),
    })
}

pub fn named_values(entries: &ListSexp) -> Result<Vec<(String, Value)>> {
    entries.iter().map(|(name, item)| Ok((name.into(), value(item)?))).collect()
}

pub fn saved(saved: &ListSexp) -> Result<Saved> {
    let files: ListSexp = field(saved, "files")?;
    let files = files.iter().map(|(name, file)| Ok((name.into(), RawSexp::try_from(file)?.to_vec())));
    let keys = field::<StringSexp>(saved, "keys")?.iter().next().map(Into::into);
    Ok(Saved { files: files.collect::<Result<_>>()?, keys })
}
