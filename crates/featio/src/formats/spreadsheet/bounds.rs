//! What a workbook will take, found before `calamine` is given it. The crate allocates without
//! asking, and stops reading a member before its checksum.

use std::io::{self, BufRead, BufReader, Read};

use quick_xml::events::{BytesStart, Event};

use super::book::ODS_MEMBER;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::foreign;
use crate::source::Region;
use crate::source::archive::Member;

/// The XML of real sheets is 5 to 50 times as large as it is in the zip.
const MOST_USUAL_INFLATION: u64 = 100;
/// What a text takes in memory for each of its bytes, as a buffer grows and is then copied.
const COPIES: u64 = 3;

/// Fails unless a workbook of `stored` bytes may stand for `bytes`.
pub fn check_expansion(bytes: u64, stored: u64, limits: &Limits) -> Result<()> {
    limits.check_expansion(bytes, stored).map_err(|error| {
        error.with_hint(
            "delete any cells that lie far from the table; if there are none, raise \
             [--limit expansion=N]",
        )
    })
}

/// The same, for bytes that are held in memory.
pub fn check_held(bytes: u64, stored: u64, limits: &Limits) -> Result<()> {
    check_expansion(bytes, stored, limits)?;
    limits.check_room(usize::try_from(bytes).unwrap_or(usize::MAX)).map_err(|error| {
        error
            .after("the workbook is too large to open: ")
            .with_hint("save its sheet as CSV, which streams, or allow more memory")
    })
}

/// Checks that each member has its stated size and checksum, and that those sizes fit the limits.
pub fn verify_members(
    file: &Region,
    members: &[(String, Member)],
    options: &ReadOptions,
) -> Result<()> {
    let limits = &options.limits;
    let sum = |wanted: fn(&str) -> bool| {
        let sizes = members.iter().filter(|(name, _)| wanted(name)).map(|(_, own)| own.size);
        sizes.fold(0, u64::saturating_add)
    };
    // Sheets are read a cell at a time, but one that inflates so much may be a single cell.
    let inflated = sum(|_| true);
    let unusual = inflated.saturating_sub(file.len().saturating_mul(MOST_USUAL_INFLATION));
    if unusual > limits.header {
        let cause =
            format!("its {} bytes inflate to {inflated}, as no usual workbook's do", file.len());
        return Err(Error::limit(cause).with_hint(phrase!(
            "if the file is sound, allow it with [--limit header={}]",
            unusual
        )));
    }
    let held = sum(|name| {
        let name = name.to_lowercase();
        name == ODS_MEMBER
            || ["strings.", "styles.", "workbook."].iter().any(|own| name.contains(own))
    });
    check_held(held.saturating_add(unusual).saturating_mul(COPIES), file.len(), limits)?;
    for (name, member) in members {
        let verify = || {
            let mut bytes = BufReader::with_capacity(64 << 10, member.open(file)?.into_stream());
            while io::copy(&mut bytes.by_ref().take(1 << 24), &mut io::sink())? > 0 {
                options.report(0, 0)?;
            }
            Ok(())
        };
        verify().map_err(|error: Error| error.within(name))?;
    }
    Ok(())
}

/// The count in an attribute of an element, which is 1 without it.
fn count(element: &BytesStart, name: &str) -> u64 {
    let mut attributes = element.attributes();
    let named = attributes.with_checks(false).flatten().filter(|own| own.key.as_ref() == name);
    // The crate reads some spellings that this does not, such as entities.
    named.map(|own| own.value.parse().unwrap_or(u64::from(u32::MAX))).max().unwrap_or(1)
}

/// The rectangle that a sheet of an ods file fills, and the text in it.
#[derive(Default)]
struct Extent {
    /// The rows so far, without empty ones at the top.
    rows: u64,
    /// The rows and the columns up to the last that is filled.
    height: u64,
    width: u64,
    text: u64,
    /// The cells that are held before the rectangle is made, which are those of each row once.
    listed: u64,
}

impl Extent {
    /// A cell has a value and a formula, and the value is copied when its sheet is asked for.
    const FOR_A_CELL: u64 = 88;

    fn bytes(&self) -> u64 {
        let cells = self.height.saturating_mul(self.width).saturating_add(self.listed);
        cells.saturating_mul(Self::FOR_A_CELL).saturating_add(self.text.saturating_mul(2))
    }

    /// Takes in the cells of a row that stands for `repeats` rows.
    fn add_row(&mut self, xml: &mut quick_xml::Reader<impl BufRead>, repeats: u64) -> Option<()> {
        let (mut columns, mut width, mut text) = (0u64, 0, 0u64);
        let (mut buffer, mut inner) = (Vec::new(), Vec::new());
        loop {
            buffer.clear();
            let cell = match xml.read_event_into(&mut buffer).ok()? {
                Event::Start(cell) => cell,
                Event::End(_) | Event::Eof => break,
                _ => continue,
            };
            let mut bytes = cell.len() as u64;
            let mut depth = 1;
            while depth > 0 {
                inner.clear();
                match xml.read_event_into(&mut inner).ok()? {
                    Event::Start(own) if own.name() == cell.name() => depth += 1,
                    Event::End(own) if own.name() == cell.name() => depth -= 1,
                    Event::Start(spaces) => bytes += count(&spaces, "text:c").min(1 << 15),
                    Event::Eof => return None,
                    other => bytes += other.len() as u64,
                }
            }
            let times = count(&cell, "table:number-columns-repeated").min(1 << 14);
            columns += times;
            if cell.contains("value") || cell.contains("formula") {
                width = columns.min(1 << 14);
                // A number is held within its cell.
                let is_number = cell.contains("office:value=") && !cell.contains("formula");
                let is_short = is_number && bytes < 256;
                text = text.saturating_add(if is_short { 0 } else { bytes * times });
            }
        }
        if width > 0 || self.rows > 0 {
            self.rows += repeats;
        }
        if width > 0 {
            self.height = self.rows;
            self.width = self.width.max(width);
            self.listed += width;
            self.text = self.text.saturating_add(text.saturating_mul(repeats.max(1)));
        }
        Some(())
    }
}

/// The memory that the sheets in an ods file's `content` will take. One element may stand for a
/// million rows of 16,384 cells, all of which the crate spells out. Broken XML ends the count,
/// where it will also stop the crate.
pub fn held_for_ods(content: impl Read, options: &ReadOptions) -> Result<u64> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    xml.config_mut().expand_empty_elements = true;
    xml.config_mut().check_end_names = false;
    let mut buffer = Vec::new();
    let mut sheet = Extent::default();
    let mut earlier = 0u64;
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer) {
            Ok(Event::Start(row)) if row.name().as_ref() == "table:table-row" => {
                options.report(0, 0)?;
                let repeats = count(&row, "table:number-rows-repeated").min(1 << 20);
                if sheet.add_row(&mut xml, repeats).is_none() {
                    return Err(Error::corrupt("the XML of a row is damaged"));
                }
            }
            Ok(Event::End(end)) if end.name().as_ref() == "table:table" => {
                earlier = earlier.saturating_add(std::mem::take(&mut sheet).bytes());
            }
            Err(error @ quick_xml::Error::Io(_)) => return Err(foreign(error)),
            Ok(Event::Eof) | Err(_) => return Ok(earlier.saturating_add(sheet.bytes())),
            Ok(_) => {}
        }
    }
}
