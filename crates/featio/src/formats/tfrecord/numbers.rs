//! A feature as an array. A string may hold one in some packing, or bare values.

use std::borrow::Cow;

use super::example::{Example, Feature};
use super::features::File;
use super::notes::Form;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::values::Dtype;
use crate::format::kit::container::{Container, Item};
use crate::format::kit::embedded::{Embedded, bare_values, unpack};
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::column::SHAPE;
use crate::records::product;

/// A form, and a feature whose numbers or bytes are its values.
pub type Numbers<'a> = (Form, Cow<'a, Feature>);

impl File {
    fn only_array(&self, file: &dyn Container) -> Result<Numbers<'static>> {
        let names = file.names()?;
        let only = names.first().filter(|_| names.len() == 1).map(|name| file.open(name));
        let Some(Item::Numbers(array)) = only.transpose()? else {
            return Err(Error::unsupported("it holds a file that is not one array of numbers")
                .with_hint(phrase!("take its bytes as they are with [--bytes-as u8]")));
        };
        let form = (array.dtype, array.stored_shape().to_vec());
        let values = array.load(&self.examples.options.limits)?;
        Ok((form, Cow::Owned(Feature::of_string(values.as_bytes()))))
    }

    /// `shape` is that of the feature's bytes.
    fn of_strings<'a>(&self, feature: &'a Feature, mut shape: Vec<usize>) -> Result<Numbers<'a>> {
        let options = &self.examples.options;
        let unpacked = match feature.strings() {
            [only] => unpack("feature", &only.clone().into(), self.open_embedded, options),
            _ => Ok(Embedded::Bare),
        };
        let numbers = unpacked.and_then(|own| match own {
            Embedded::File(file) => self.only_array(&*file).map(Some),
            Embedded::Tensor(dtype, shape, values) => {
                Ok(Some(((dtype, shape), Cow::Owned(Feature::of_string(&values.read()?)))))
            }
            Embedded::Bare => Ok(None),
        });
        match numbers {
            // The record's checksum held, so bytes that are a damaged file only look like one.
            Err(error) if error.kind() != ErrorKind::Corrupt => return Err(error),
            Ok(Some(numbers)) => return Ok(numbers),
            _ => {}
        }
        let (dtype, count) = bare_values(shape.pop().unwrap_or(0), options)?;
        shape.push(count);
        Ok(((dtype, shape), Cow::Borrowed(feature)))
    }

    /// A feature of `example`. The form of a field is noted, and the shape of `data` may be stated
    /// beside it.
    pub fn numbers<'a>(
        &self,
        example: &Example,
        name: &str,
        feature: &'a Feature,
    ) -> Result<Numbers<'a>> {
        let no_array = || Error::unsupported("it holds nothing, or strings of several lengths");
        let (dtype, own) = feature.form().ok_or_else(no_array)?;
        if let Some(Some((noted, shape))) = self.notes.fields.get(name) {
            let is_bytes = feature.strings().len() == 1;
            let len = product(shape).saturating_mul(if is_bytes { noted.size() } else { 1 });
            let form = if own == [len] { (*noted, shape.clone()) } else { (dtype, own) };
            return Ok((form, Cow::Borrowed(feature)));
        }
        let are_own_bytes = name == DATA && self.is_own && self.examples.options.bytes_as.is_none();
        let ((dtype, own), feature) = match dtype == Dtype::U8 && !are_own_bytes {
            true => self.of_strings(feature, own)?,
            false => ((dtype, own), Cow::Borrowed(feature)),
        };
        let stated = if name == DATA { example.once(SHAPE)? } else { None };
        let sizes = stated.as_ref().and_then(Feature::integers);
        let sizes: Option<Vec<usize>> =
            sizes.and_then(|sizes| sizes.iter().map(|&size| size.try_into().ok()).collect());
        Ok(((dtype, sizes.filter(|sizes| product(sizes) == product(&own)).unwrap_or(own)), feature))
    }
}
