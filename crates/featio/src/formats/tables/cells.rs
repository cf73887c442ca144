//! Arrays without lists, as numbers or as texts.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
};
use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::dtype_of;
use crate::base::error::{Error, Place, Result};
use crate::base::values::{Bool, Dtype, Values};
use crate::format::kit::foreign::foreign;
use crate::records::{Data, Event, Tally, cast};

/// The type in which cells of an Arrow type are delivered, if they are numbers.
pub fn number_type(data_type: &DataType) -> Option<Dtype> {
    match data_type {
        DataType::Boolean => Some(Dtype::Bool),
        // A column in which every value is missing has no type of its own.
        DataType::Null => Some(Dtype::F64),
        DataType::Dictionary(_, values) => number_type(values),
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => Some(if *scale == 0 { Dtype::I64 } else { Dtype::F64 }),
        _ => dtype_of(data_type),
    }
}

/// Whether cells can be read as text. Some writers store strings as plain bytes.
pub fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => true,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => true,
        DataType::Dictionary(_, values) => is_text(values),
        _ => false,
    }
}

/// The cells themselves, in place of keys to a dictionary. The cost depends on the number of cells
/// alone, which matters when many batches share one large dictionary.
pub fn looked_up(array: &ArrayRef) -> Result<ArrayRef> {
    match array.as_any_dictionary_opt() {
        None => Ok(array.clone()),
        Some(coded) if coded.values().is_empty() => {
            Ok(new_null_array(coded.values().data_type(), array.len()))
        }
        Some(coded) => take(coded.values(), coded.keys(), None).map_err(foreign),
    }
}

/// The bytes of an array of integers or floats.
fn bytes_of(array: &dyn Array, dtype: Dtype) -> Buffer {
    let data = array.to_data();
    data.buffers()[0].slice_with_length(data.offset() * dtype.size(), data.len() * dtype.size())
}

/// Decimals go by way of their digits, so that they are rounded once.
fn decimals<T: DecimalType<Native: std::fmt::Display>>(
    array: &dyn Array,
    scale: i8,
) -> Result<Values> {
    let digits = array.as_primitive::<T>().iter().map(|cell| cell.unwrap_or_default().to_string());
    if scale == 0 {
        let whole = |digits: String| {
            let out_of_range = |_| Error::unsupported(format!("{digits} is out of range for i64"));
            digits.parse::<i64>().map_err(out_of_range)
        };
        return Ok(digits.map(whole).collect::<Result<Vec<_>>>()?.into());
    }
    let scaled = |digits| format!("{digits}e{}", -i32::from(scale)).parse::<f64>().map_err(foreign);
    Ok(digits.map(scaled).collect::<Result<Vec<_>>>()?.into())
}

/// An array's numbers in their own type. Where one is missing, there may be anything.
pub fn stored_numbers(array: &dyn Array) -> Result<Values> {
    match *array.data_type() {
        DataType::Boolean => {
            Ok(array.as_boolean().values().iter().map(Bool::from).collect::<Vec<_>>().into())
        }
        DataType::Null => Values::zeros(Dtype::F64, array.len()),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(array, scale),
        ref other => match dtype_of(other) {
            Some(dtype) => Values::from_bytes(dtype, &bytes_of(array, dtype)),
            None => Err(Error::unsupported(format!("it holds {other}, not numbers or strings"))),
        },
    }
}

fn missing(nulls: &NullBuffer) -> impl Iterator<Item = usize> {
    nulls.iter().enumerate().filter(|(_, is_there)| !is_there).map(|(index, _)| index)
}

fn fill_gaps(values: &mut Values, nulls: &NullBuffer, filler: &[u8]) {
    let bytes = values.as_bytes_mut();
    for index in missing(nulls) {
        bytes[index * filler.len()..][..filler.len()].copy_from_slice(filler);
    }
}

/// An array's numbers as `dtype`. A missing one becomes NaN, or is an error among integers.
/// `record_of` gives the record that holds the number at an index.
pub fn numbers(
    array: &ArrayRef,
    dtype: Dtype,
    tally: &mut Tally,
    record_of: impl Fn(usize) -> u64,
) -> Result<Values> {
    let array = looked_up(array)?;
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let mut values = stored_numbers(&array)?;
    if values.dtype() != dtype {
        if let Some(nulls) = &nulls {
            let zero = &[0; 8][..values.dtype().size()];
            fill_gaps(&mut values, nulls, zero);
        }
        values = cast(&values, dtype, tally, &record_of)?;
    }
    let Some(nulls) = nulls else { return Ok(values) };
    let place = Place::record(record_of(missing(&nulls).next().unwrap_or(0)));
    if !dtype.is_float() {
        return Err(Error::corrupt(format!("a value is missing, and {dtype} has no NaN"))
            .at(place)
            .with_hint("read it as NaN with [--dtype f64]"));
    }
    let nan = cast(&vec![f32::NAN].into(), dtype, tally, |_| 0)?;
    fill_gaps(&mut values, &nulls, nan.as_bytes());
    tally.count(Event::Missing, nulls.null_count() as u64, place);
    Ok(values)
}

/// Like [`numbers`], but without a copy if the array's bytes are the result.
pub fn data(
    array: &ArrayRef,
    dtype: Dtype,
    tally: &mut Tally,
    record_of: impl Fn(usize) -> u64,
) -> Result<Data> {
    if dtype_of(array.data_type()) == Some(dtype) && array.null_count() == 0 {
        return Ok(Data::all_of(bytes_of(array, dtype).into()));
    }
    numbers(array, dtype, tally, record_of).map(Data::Owned)
}
