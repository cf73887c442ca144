//! libsvm's and SVMlight's sparse text. A record is a line:
//!
//! | Part | Example | |
//! | --- | --- | --- |
//! | the target | `+1`, `0.5`, `1,3` | absent if the record has no label |
//! | the query | `qid:7` | only in files for ranking; it is the field `qid` |
//! | a pair for each value that is not zero | `3:0.25 12:1` | indexes count from 1, or from 0 |
//! | a comment | `# seen twice` | |
//!
//! Few files state their width and none its first index, so [`survey`] goes through all files of a call for
//! them before [`decode`] makes the rows.

mod decode;
mod encode;
mod line;
mod survey;
#[cfg(test)]
mod tests;

use serde_json::json;

use self::decode::RowDecoder;
use self::line::{Record, counts, is_record, pair};
use self::survey::{Survey, Surveys, survey};
use crate::base::error::{Error, Result};
use crate::base::values::Dtype;
use crate::format::kit::fields::text::{Line, Lines, cut_records, is_number, tokens};
use crate::format::kit::sparse::too_large_to_be_dense;
use crate::format::*;
use crate::records::{Header, meta, product};
use crate::source::Reader;

const EXTENSIONS: &[&str] = &["libsvm", "svm"];
/// The field that has each record's query.
const QUERY: &str = "qid";

pub const FORMATS: &[Format] = &[
    Format {
        takes: &["decimals"],
        claims_extension: |extension| extension == "svmlight",
        detect,
        reading: Some(Reading::Records(|reader, context| scan(reader, context, false))),
        survey_all: Some(Surveys::of),
        parses: true,
        expands: true,
        destination: Some(Destination::Stream(encode::begin)),
        labels: LabelStorage::IdsUnless(encode::are_numbers),
        own_fields: &[QUERY],
        holds_sparse: true,
        ..Format::named("libsvm", EXTENSIONS, "sparse labelled rows")
    },
    Format {
        family: "libsvm",
        reading: Some(Reading::Records(|reader, context| scan(reader, context, true))),
        survey_all: Some(Surveys::of),
        parses: true,
        expands: true,
        ..Format::named("libsvm-0", &[], "the same, counting from 0 even if no index is 0")
    },
];

/// The lines that detection looks at.
const SAMPLE: usize = 100;

fn is_time_of_day(token: &[u8]) -> bool {
    matches!(
        token,
        [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']
            | [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']
    )
}

/// A number with a pair after it is no row of any table, and no title.
fn detect(probe: &Probe) -> Match {
    let is_named = EXTENSIONS.contains(&probe.extension);
    // Every text file is asked, and most can be ruled out without looking at their lines.
    if memchr::memchr(b':', probe.head).is_none() {
        let records = || Lines::from_top(probe.head).filter(|line| is_record(line.text));
        let is_cut_before_first_pair =
            is_named && probe.is_whole() && !probe.head.ends_with(b"\n") && records().count() == 1;
        return if is_cut_before_first_pair { Match::Maybe } else { Match::No };
    }
    let is_pair = |token: &[u8]| pair(token).is_some_and(|(_, value)| is_number(value));
    let shows_pairs = |record: &Record| {
        let mut pairs = tokens(record.pairs);
        let has_target = || record.target.split(|&byte| byte == b',').all(is_number);
        pairs.clone().any(|pair| is_pair(pair) && (is_named || !is_time_of_day(pair)))
            && (pairs.nth(1).is_some() || has_target())
    };
    let is_counts = |line: &Line| line.number == 1 && counts(line.text).is_some();
    let lines =
        Lines::of_probe(probe).filter(|line| is_record(line.text) && !is_counts(line)).take(SAMPLE);
    let mut records = lines.map(|line| Record::of(line.text));
    let mut sound = records.clone().take_while(|record| tokens(record.pairs).all(is_pair));
    // A title such as `16:9 4:3` could stand above a column of numbers.
    let is_labelled = |record: &Record| is_named || record.target.iter().any(u8::is_ascii_digit);
    if sound.any(|record| shows_pairs(&record) && is_labelled(&record)) {
        Match::Sure
    } else if is_named && records.any(|record| shows_pairs(&record)) {
        Match::Maybe
    } else {
        Match::No
    }
}

/// The values in a record: as many as the indexes need, or more if the option `shape` asks for it.
fn width(survey: &Survey, first_index: usize, context: &Context) -> Result<usize> {
    let needed = survey.largest.map_or(0, |(index, _)| (index - first_index).saturating_add(1));
    let record_shape = context.options.shape.as_ref().and_then(|shape| shape.get(1..));
    let sizes: Option<Vec<usize>> = record_shape
        .filter(|sizes| !sizes.is_empty())
        .and_then(|sizes| sizes.iter().map(|&size| size.try_into().ok()).collect());
    match (sizes.as_deref().map(product), survey.largest) {
        (Some(wanted), Some((index, place))) if wanted < needed => Err(Error::corrupt(phrase!(
            "index {} needs {} columns, and --shape gives {}",
            index,
            needed,
            wanted
        ))
        .at(place)),
        (wanted, _) => Ok(wanted.unwrap_or(needed)),
    }
}

fn scan(reader: &mut Reader, context: &Context, counts_from_zero: bool) -> Result<Scan> {
    let file = reader.rest_with_progress(context.options)?;
    let options = context.options;
    let of_all = context.common.and_then(|common| common.downcast_ref::<Surveys>());
    let shared = of_all.and_then(|surveys| surveys.of_file(&context.entry.name));
    let survey = shared.map_or_else(|| survey(&file, options), Ok)?;
    let first_index = usize::from(!counts_from_zero && !survey.has_zero);
    let width = width(&survey, first_index, context)?;
    let dtype = options.dtype.unwrap_or(Dtype::F64);
    let widest = survey.largest.map(|(_, place)| place).unwrap_or_default();
    if i64::try_from(width).is_err() {
        return Err(Error::unsupported("the largest index is beyond 2^63").at(widest));
    } else if !options.sparse {
        let row_bytes = (width as u64).saturating_mul(dtype.size() as u64);
        options.limits.check_record(row_bytes).map_err(|error| {
            let error = error.after("the largest index makes the dense rows too long: ");
            too_large_to_be_dense(error).at(widest)
        })?;
    }
    reader.take(survey.counts_len)?;
    let first_line = 1 + u64::from(survey.counts_len > 0);
    let rows = RowDecoder {
        dtype,
        width,
        first_index,
        is_sparse: options.sparse,
        queries: survey.queries,
        lenient: context.lenient,
        names: context.names.clone(),
    };
    Ok(Scan {
        header: Header::with_fields(meta(json!({ "first_index": first_index }))),
        is_stored_sparse: true,
        ..Scan::new(
            rows.schema(),
            Some(survey.records as u64),
            cut_records(rows, first_line, context),
        )
    })
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let unending = |sample| Sample { may_end_anywhere: true, ..sample };
    let of_text = |format, text: &str, values: [u8; 9], labels: &[&str]| Sample {
        file: Some(text.into()),
        ..unending(Sample::new(format, &[3, 3], values.map(f64::from).to_vec()).labelled(labels))
    };
    let ranked = "# top\r\n+1 qid:4 0:1\t2:2.0 # 9:9\r\n\r\n-1\r\n1.0 qid:5 2:4 1:3";
    let shifted = of_text(
        "libsvm-0",
        "1,2 1:5\n 2:6\n3 2:0\n",
        [0, 5, 0, 0, 0, 6, 0, 0, 0],
        &["1,2", "", "3"],
    );
    vec![
        unending(Sample::counting::<f64>("libsvm", &[3, 2]).labelled(&["1", "-1"])),
        of_text("libsvm", ranked, [1, 0, 2, 0, 0, 0, 0, 3, 4], &["1", "-1", "1"]),
        Sample { is_detected: false, ..shifted },
    ]
}
