//! JSON and JSON lines.
//!
//! | In the file | For featio |
//! | --- | --- |
//! | `{"a": …, "b": {"c": …}}` | The names `a` and `b/c` |
//! | `[[1, 2], [3, 4]]`, or a list on each line | An array, whose rows may vary in shape |
//! | `[{"x": 1}, {"x": 2}]`, or an object on each line | A table with the column `x` |
//! | `[["a", 1], ["b", 2]]` | A table with the columns `0` and `1` |
//! | `{"columns": …, "index": …, "data": …}` | The table that pandas wrote with `orient="split"` |
//!
//! JSON states no types or shapes, and its last row may show that a column has fractions, or a key
//! that no other row has. So a file is surveyed when it is opened. That converts no numbers and
//! builds no tree of values: a list of numbers is only searched for its end and its commas.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Tell JSON from other text | [`detect`] |
//! | Get its bytes, and follow its syntax | [`source`], [`cursor`] |
//! | Survey it | [`document`] names what it holds. [`survey`] finds the [`rows`] of each list, and the [`profile`] of each of their columns |
//! | Read a range of rows | [`rows`] finds the cells, and [`column`] converts them, with [`numbers`] |
//! | Answer the kit | [`container`] gives arrays, and [`records`] reads a table's columns together |

mod column;
mod container;
mod cursor;
mod detect;
mod document;
mod numbers;
mod profile;
mod records;
mod rows;
mod source;
mod survey;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::container::Json;
use self::detect::Form;

use self::source::Source;
use crate::base::error::Result;
use crate::format::kit::container::Container;
use crate::format::*;
use crate::source::Reader;

pub const FORMATS: &[Format] = &[
    Format {
        detect: |probe| detect::rate(probe, Form::Document),
        reading: Some(Reading::Container(|reader, context| open(reader, context, Form::Document))),
        ..json("json", Form::Document, "JSON: lists of numbers, and objects or tables of them")
    },
    Format {
        detect: |probe| detect::rate(probe, Form::Lines),
        reading: Some(Reading::Container(|reader, context| open(reader, context, Form::Lines))),
        ..json("jsonl", Form::Lines, "JSON lines: an object or a list on each line")
    },
];

const fn json(name: &'static str, form: Form, about: &'static str) -> Format {
    Format {
        family: "json",
        takes: &["columns", "label-column", "header"],
        standing: detect::standing,
        parses: true,
        // A row that lacks a key stands for all of that column's values.
        expands: true,
        ..Format::named(name, form.extensions(), about)
    }
}

fn open(reader: &mut Reader, context: &Context, form: Form) -> Result<Arc<dyn Container>> {
    let mut source = Source::new(reader, context)?;
    let contents = document::survey(&mut source, form, context);
    let contents = contents.map_err(|error| source.located(error))?;
    Ok(Arc::new(Json::new(source, contents)))
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let file = |text: &str| Some(text.into());
    let lines = "{\"label\": \"a\", \"x\": [1.0, 2]}\n{\"x\": [3, 4e0], \"label\": \"b\"}\n\
        {\"label\": \"a\", \"x\": [5, 6]}\n";
    let table = Sample::counting::<f64>("jsonl", &[3, 2]).labelled(&["a", "b"]);
    vec![
        Sample {
            file: file("{\"data\": [[1, 2],\n [3, 4],\n [5, 6]]}\n"),
            ..Sample::counting::<i64>("json", &[3, 2])
        },
        Sample {
            file: file(r#"[{"x": 1, "y": 2.0}, {"x": 3, "y": 4}, {"y": 6, "x": 5}]"#),
            ..Sample::counting::<f64>("json", &[3, 2])
        },
        Sample { file: file(lines), may_end_anywhere: true, ..table },
    ]
}
