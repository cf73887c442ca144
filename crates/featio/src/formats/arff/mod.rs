//! Weka's ARFF. Keywords are in any letter case, and `%` begins a comment.
//!
//! | Line | Example | |
//! | --- | --- | --- |
//! | the name | `@relation iris` | |
//! | one for each column | `@attribute width numeric` | or `real`, `integer`, `string`, `date`, or the classes of a nominal attribute: `{no, yes}` |
//! | the end of the header | `@data` | |
//! | a dense row | `0.5, 'a b', ?` | `?` is a missing value |
//! | a sparse row | `{0 0.5, 2 yes}` | indexes count from 0. What is left out is zero, or the first class |
//!
//! Either row may end with its weight: `, {2.5}`. [`header`] reads the attributes, [`roles`] decides
//! what each becomes, and [`decode`] makes records of the [`cells`] of each line.

mod cells;
mod decode;
mod header;
mod roles;
#[cfg(test)]
mod tests;

use serde_json::json;

use self::decode::Decoder;
use self::header::{Top, is_content, keyword};
use self::roles::Roles;
use crate::base::error::Result;
use crate::format::kit::fields::text::{Lines, cut_records};
use crate::format::*;
use crate::records::{Header, meta};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    takes: &["columns", "label-column", "id-key", "with", "missing"],
    detect,
    reading: Some(Reading::Records(scan)),
    parses: true,
    expands: true,
    ..Format::named("arff", &["arff"], "Weka's tables, dense or sparse")
}];

fn detect(probe: &Probe) -> Match {
    let mut lines = Lines::from_top(probe.head).filter(|line| is_content(line.text));
    match lines.next().map(|line| keyword(line.text).0).as_deref() {
        Some("@relation" | "@attribute") => Match::Sure,
        // The comments that describe a data set may go on for longer than the probe.
        None if probe.extension == "arff" => Match::Fits,
        _ => Match::No,
    }
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let top = Top::read(reader, context)?;
    let roles = Roles::find(&top, context.options)?;
    let name = |&at: &usize| top.attributes[at].name.clone();
    let names: Vec<_> = roles.values.iter().map(name).collect();
    let header = Header::with_fields(meta(json!({ "relation": top.relation, "columns": names })));
    let warnings = Vec::from_iter(roles.warning(&top.attributes));
    let (first_line, is_stored_sparse) = (top.first_line, top.is_sparse);
    let decoder = Decoder::new(top, roles, context);
    Ok(Scan {
        header,
        names: Some(names.into()),
        warnings,
        is_stored_sparse,
        ..Scan::new(decoder.schema(), None, cut_records(decoder, first_line, context))
    })
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let sample = |rows: &str| Sample {
        file: Some(
            format!(
                "% top\n@RELATION r\n@attribute a real\n@attribute 'b c' NUMERIC\n\
                 @attribute class {{z, 'x y'}}\n@data\n{rows}"
            )
            .into(),
        ),
        may_end_anywhere: true,
        ..Sample::new("arff", &[3, 2], vec![1.0, 0.0, 0.0, 0.0, 5.0, 6.5]).labelled(&["z", "x y"])
    };
    vec![
        sample("1,0,z\r\n% between\r\n0, 0, \"x y\"\r\n\r\n5\t6.5\tz"),
        sample("{0 1}\n{2 'x y'}\n{0 5, 1 6.5, 2 z}\n"),
    ]
}
