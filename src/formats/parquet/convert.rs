//! Parquet's types as values, each the same as a CSV file of the table would give.

use super::pages::{Chunks, KIND};
use crate::formats::columns::values::{Values, as_printed};
use crate::types::input_error::Cause;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::data_type::{
    BoolType, ByteArrayType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type, Int96Type,
};
use std::cell::Cell;

const SECONDS_A_DAY: i64 = 86_400;

/// Text is charged to `room`, since a dictionary can repeat a long one in every row.
pub fn values(chunks: &Chunks, room: &Cell<u64>) -> Result<Values<'static>, Cause> {
    let column = chunks.descriptor();
    if column.max_rep_level() > 0 || column.path().parts().len() > 1 {
        return Err(Cause::OtherType("lists or records"));
    }
    let (physical, converted) = (column.physical_type(), column.converted_type());
    let numbers = |values: Vec<f64>| Values::Numbers(values.into());
    let decimal = |units: i128| format!("{units}e{}", -column.type_scale()).parse().unwrap_or(f64::NAN);
    match physical {
        Type::BOOLEAN => chunks.read::<BoolType, _>(None, |&value| Some(value)).map(Values::Logical),
        Type::DOUBLE => chunks.read::<DoubleType, _>(f64::NAN, |&value| value).map(numbers),
        Type::FLOAT => chunks.read::<FloatType, _>(f64::NAN, |&value| as_printed(value)).map(numbers),
        Type::INT96 => chunks
            .read::<Int96Type, _>(None, |value| Some(moment(value.to_seconds()).into()))
            .map(Values::Text),
        Type::BYTE_ARRAY if converted == ConvertedType::DECIMAL => chunks
            .read::<ByteArrayType, _>(f64::NAN, |value| {
                big_endian(value.data()).map_or(f64::INFINITY, decimal)
            })
            .map(numbers),
        Type::FIXED_LEN_BYTE_ARRAY if converted == ConvertedType::DECIMAL => chunks
            .read::<FixedLenByteArrayType, _>(f64::NAN, |value| {
                big_endian(value.data()).map_or(f64::INFINITY, decimal)
            })
            .map(numbers),
        Type::BYTE_ARRAY => texts(chunks, room),
        Type::FIXED_LEN_BYTE_ARRAY if matches!(column.logical_type_ref(), Some(LogicalType::Uuid)) => chunks
            .read::<FixedLenByteArrayType, _>(None, |value| Some(uuid(value.data()).into()))
            .map(Values::Text),
        Type::FIXED_LEN_BYTE_ARRAY => Err(Cause::OtherType("bytes or half-precision numbers")),
        Type::INT32 | Type::INT64 => {
            let integers = match (physical, converted) {
                (Type::INT64, _) => chunks.read::<Int64Type, _>(None, |&value| Some(value))?,
                (_, ConvertedType::UINT_32) => {
                    chunks.read::<Int32Type, _>(None, |&value| Some((value as u32).into()))?
                }
                _ => chunks.read::<Int32Type, _>(None, |&value| Some(value.into()))?,
            };
            let spelt = |spell: &dyn Fn(i64) -> String| {
                Values::Text(integers.iter().map(|value| value.map(|value| spell(value).into())).collect())
            };
            let ticks = match (column.logical_type_ref(), converted) {
                (Some(LogicalType::Timestamp(time) | LogicalType::Time(time)), _) => Some(match time.unit {
                    TimeUnit::MILLIS => 1_000,
                    TimeUnit::MICROS => 1_000_000,
                    TimeUnit::NANOS => 1_000_000_000,
                }),
                (_, ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIME_MILLIS) => Some(1_000),
                (_, ConvertedType::TIMESTAMP_MICROS | ConvertedType::TIME_MICROS) => Some(1_000_000),
                _ => None,
            };
            Ok(match (ticks, converted) {
                (Some(ticks), _) => spelt(&|value| moment(value.div_euclid(ticks))),
                (_, ConvertedType::DATE) => spelt(&|days| moment(days.saturating_mul(SECONDS_A_DAY))),
                (_, ConvertedType::DECIMAL) => numbers(
                    integers
                        .iter()
                        .map(|value| value.map_or(f64::NAN, |units| decimal(units.into())))
                        .collect(),
                ),
                (_, ConvertedType::UINT_64) if integers.iter().flatten().any(|&value| value < 0) => {
                    spelt(&|value| (value as u64).to_string())
                }
                _ => Values::Integers(integers),
            })
        }
    }
}

fn texts(chunks: &Chunks, room: &Cell<u64>) -> Result<Values<'static>, Cause> {
    let (mut bytes, mut size) = (Vec::new(), 0);
    let mut ends = chunks.read::<ByteArrayType, _>(0, |value| {
        size += value.len() as u64;
        if size <= room.get() {
            bytes.extend_from_slice(value.data());
        }
        bytes.len()
    })?;
    let left = room.get().checked_sub(size);
    room.set(left.unwrap_or(0));
    left.ok_or(Cause::Expands(KIND))?;
    // A missing cell ends where the one before it does.
    (1..ends.len()).for_each(|row| ends[row] = ends[row].max(ends[row - 1]));
    let (text, rows) = (String::from_utf8(bytes).map_err(|_| Cause::OtherType("bytes"))?, ends.len());
    let values = Values::JoinedText { text, ends };
    values.check(rows).map(|()| values)
}

fn big_endian(bytes: &[u8]) -> Option<i128> {
    let (&first, rest) = bytes.split_first()?;
    rest.iter()
        .try_fold(i128::from(first as i8), |number, &byte| Some(number.checked_mul(256)? + i128::from(byte)))
}

fn uuid(bytes: &[u8]) -> String {
    let mut text = hex::encode(bytes);
    [20, 16, 12, 8].into_iter().filter(|_| bytes.len() == 16).for_each(|place| text.insert(place, '-'));
    text
}

/// Seconds since 1970 as a date, with any time of day, by Howard Hinnant's `civil_from_days`.
fn moment(seconds: i64) -> String {
    let (days, second) = (seconds.div_euclid(SECONDS_A_DAY) + 719_468, seconds.rem_euclid(SECONDS_A_DAY));
    let (era, day) = (days.div_euclid(146_097), days.rem_euclid(146_097));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    let (day, month) = (day - (153 * month + 2) / 5 + 1, (month + 2) % 12 + 1);
    let date = format!("{}-{month:02}-{day:02}", 400 * era + year + i64::from(month <= 2));
    if second == 0 {
        date
    } else {
        format!("{date} {:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_are_dates() {
        assert_eq!([moment(951_782_400), moment(-1)], ["2000-02-29", "1969-12-31 23:59:59"]);
    }
}
