//! The format of an output.

use super::Output;
use crate::base::error::{Error, Result};
use crate::base::options::WriteOptions;
use crate::base::paths::{split_extension, without_compression};
use crate::format::Format;
use crate::formats::{self, usual};

/// The format that the options or the output's extension ask for, or else `default`.
pub fn format_for(
    output: &Output,
    options: &WriteOptions,
    default: Option<&str>,
) -> Result<&'static Format> {
    let shown = output.shown().to_lowercase();
    let extension = split_extension(&shown).1;
    // A format may read an index of its files, which is not what it writes.
    let is_index =
        |format: &Format| format.is_companion.is_some_and(|test| test(&format!("a.{extension}")));
    let by_extension = formats::for_extension(extension).filter(|format| !is_index(format));
    let name = options.to.as_deref().or(default).or(output.path().is_none().then_some(usual::TEXT));
    let name = name.or(by_extension.map(|format| format.name)).ok_or_else(|| {
        Error::option("the extension names no format that featio writes")
            .in_file(output.shown())
            .with_hint("name one with --to; `featio formats` lists them")
    })?;
    let format = formats::to_write(name)?;
    if format.writes_folder() && without_compression(&shown) != shown {
        let cause = format!("{} is a folder, so it cannot be compressed", format.name);
        return Err(Error::option(cause).in_file(output.shown()));
    }
    let given = options.given_for_some_formats().into_iter();
    match given
        .chain(options.epsilon.map(|_| "epsilon"))
        .find(|&option| !format.takes_option(option))
    {
        Some(option) => {
            Err(Error::option(phrase!("--{} does not apply to {}", option, format.name)))
        }
        None if options.decimals.is_some_and(|n| n > 1100) => {
            Err(Error::option("--decimals is at most 1100"))
        }
        None if options.epsilon.is_some_and(|epsilon| !(0.0..f64::INFINITY).contains(&epsilon)) => {
            Err(Error::option("--epsilon must be finite and at least 0"))
        }
        None => Ok(format),
    }
}
