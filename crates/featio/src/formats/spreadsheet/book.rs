//! The cells of any kind of workbook, through `calamine`.

use std::io::BufReader;

use calamine::{
    Data, DataRef, Ods, OdsError, Range, Reader, SheetType, Sheets, Xls, XlsError, XlsOptions,
    Xlsb, Xlsx,
};

use super::bounds;
use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::format::kit::foreign::{foreign, guarded};
use crate::source::archive::{is_zip, members};
use crate::source::{Region, RegionReader};

pub const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
pub const XLSX_MEMBER: &str = "xl/workbook.xml";
pub const XLSB_MEMBER: &str = "xl/workbook.bin";
pub const ODS_MEMBER: &str = "content.xml";

type File = BufReader<RegionReader>;

/// A row and a column, from 0.
pub type Position = (u32, u32);

/// Gets a cell, which has no value if it is a formula whose result was not saved. It tells whether
/// it wants the next.
pub type Visitor<'a> = &'a mut dyn FnMut(Position, Option<DataRef>) -> Result<bool>;

pub struct Book(Sheets<File>);

fn buffered(file: &Region) -> File {
    BufReader::with_capacity(32 << 10, file.reader())
}

fn encrypted() -> Error {
    Error::unsupported("the workbook is encrypted").with_hint("save it without a password")
}

fn open_zip(file: &Region, options: &ReadOptions) -> Result<Sheets<File>> {
    let members = members(file, &NameDecoder::default())?;
    let find = |wanted: &str| members.iter().find(|(name, _)| name == wanted);
    bounds::verify_members(file, &members, options)?;
    if find(XLSB_MEMBER).is_some() {
        Xlsb::new(buffered(file)).map(Sheets::Xlsb).map_err(foreign)
    } else if let Some((_, content)) = find(ODS_MEMBER) {
        // The crate refuses an encrypted file before it looks at the content, which is no XML then.
        let held = bounds::held_for_ods(content.open(file)?.into_stream(), options)?;
        bounds::check_held(held, file.len(), &options.limits)?;
        Ods::new(buffered(file)).map(Sheets::Ods).map_err(|error| match error {
            OdsError::Password => encrypted(),
            OdsError::InvalidMime(_) => Error::unsupported("this is a document, not a workbook"),
            error => foreign(error),
        })
    } else if find("encrypted-package").is_some() {
        Err(encrypted())
    } else if find("[Content_Types].xml").is_some() {
        Xlsx::new(buffered(file)).map(Sheets::Xlsx).map_err(foreign)
    } else {
        Err(Error::corrupt("this is a zip archive, not a workbook")
            .with_hint("give it the extension .zip"))
    }
}

/// The crate holds every sheet of an xls file as a rectangle. It is allowed the cells that the file
/// can store, and more only once the limits have been asked.
fn open_xls(file: &Region, options: &ReadOptions) -> Result<Sheets<File>> {
    let mut allowed = XlsOptions::default();
    allowed.max_cells = (file.len() as usize / 4).max(1 << 14);
    loop {
        let held = (allowed.max_cells as u64).saturating_mul(2 * size_of::<Data>() as u64);
        bounds::check_held(held, file.len(), &options.limits)?;
        match Xls::new_with_options(buffered(file), allowed.clone()) {
            Ok(book) => return Ok(Sheets::Xls(book)),
            Err(XlsError::CellLimitExceeded { requested, .. }) if requested > allowed.max_cells => {
                allowed.max_cells = requested.max(allowed.max_cells / 2 * 3);
            }
            Err(XlsError::Password) => return Err(encrypted()),
            // An encrypted xlsx file is a compound file too.
            Err(error) => {
                return Err(match Xlsx::new(buffered(file)) {
                    Err(calamine::XlsxError::Password) => encrypted(),
                    _ => foreign(error),
                });
            }
        }
    }
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Int(whole) => DataRef::Int(*whole),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(flag) => DataRef::Bool(*flag),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::String(text) => DataRef::SharedString(text),
        Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
        Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

fn visit_range(range: &Range<Data>, visit: Visitor) -> Result<()> {
    let (top, left) = range.start().unwrap_or_default();
    for (row, column, value) in range.used_cells() {
        if !visit((top + row as u32, left + column as u32), Some(borrowed(value)))? {
            break;
        }
    }
    Ok(())
}

impl Book {
    pub fn open(file: &Region, options: &ReadOptions) -> Result<Self> {
        let head = file.slice(0, 8).read()?;
        let sheets = guarded(|| match &head[..] {
            head if is_zip(head) => open_zip(file, options),
            COMPOUND_FILE => open_xls(file, options),
            _ => Err(Error::corrupt("it does not start as a workbook does").with_hint(
                "if it is a table of text under another name, read it with [--from txt]",
            )),
        });
        sheets.map(Self)
    }

    /// The names of the sheets that have cells, as one that only shows a chart has not.
    pub fn sheet_names(&self) -> Vec<String> {
        let sheets = self.0.sheets_metadata().iter();
        sheets.filter(|own| own.typ == SheetType::WorkSheet).map(|own| own.name.clone()).collect()
    }

    /// Goes through the cells of a sheet in the order of the file. Some of them may be empty.
    pub fn visit(&mut self, sheet: &str, visit: Visitor) -> Result<()> {
        guarded(|| match &mut self.0 {
            Sheets::Xlsx(book) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(foreign)?;
                while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(foreign)? {
                    let has_result = cell.formula.is_none() || cell.value != DataRef::Empty;
                    if !visit(cell.pos, has_result.then_some(cell.value))? {
                        break;
                    }
                }
                Ok(())
            }
            Sheets::Xlsb(book) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(foreign)?;
                while let Some(cell) = cells.next_cell().map_err(foreign)? {
                    if !visit(cell.get_position(), Some(cell.get_value().clone()))? {
                        break;
                    }
                }
                Ok(())
            }
            Sheets::Xls(book) => visit_range(&book.worksheet_range(sheet).map_err(foreign)?, visit),
            Sheets::Ods(book) => visit_range(&book.worksheet_range(sheet).map_err(foreign)?, visit),
        })
    }
}
