//! A workbook as a container, whose names are its sheets that have a filled cell.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::book::Book;
use super::sheet::Sheet;
use super::spelling::{is_empty, uncalculated};
use crate::base::error::{Error, Result, Warning};
use crate::base::names::NameDecoder;
use crate::base::options::{OnError, ReadOptions};
use crate::base::parallel::lock;
use crate::base::wording::some_quoted;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Choice, Chosen, Container, Item, Matched, NameList};
use crate::format::kit::layout::stored_source;
use crate::format::{Context, OpenEmbedded, Piece, Scan};
use crate::formats::text;
use crate::records::{Chunk, Coding, SmallArray, Sources};
use crate::source::{Entry, Neighbours, Reader};

pub struct Workbook {
    book: Mutex<Book>,
    names: NameList,
    /// The sheets that have been spelt out, by their names.
    sheets: Mutex<HashMap<String, Arc<Sheet>>>,
    stored: u64,
    options: ReadOptions,
    neighbours: Arc<Neighbours>,
    piece: usize,
    open_embedded: OpenEmbedded,
}

/// Fails if a label, an id or a field is a formula without a result.
fn check_texts(chunk: &Chunk, sheet: &str) -> Result<()> {
    let known = &chunk.annotations;
    let labels = known.labels.iter().flat_map(|labels| match &labels.coding {
        Coding::Table(table) => Vec::from_iter(labels.keys.iter().map(|&key| &table[key as usize])),
        _ => Vec::new(),
    });
    let fields = known.fields.iter().flat_map(|(_, field)| match field {
        SmallArray::Strings(strings) => &strings[..],
        SmallArray::Numbers(..) => &[],
    });
    let mut texts = labels.chain(known.ids.iter().flatten()).chain(fields);
    texts.find_map(|text| uncalculated(text, sheet)).map_or(Ok(()), Err)
}

/// Turns the places in what a piece of a sheet's text reports into those of the sheet.
fn located(chunk: Result<Chunk>, sheet: &Sheet) -> Result<Chunk> {
    let mut chunk = chunk.map_err(|error| sheet.located(error))?;
    if sheet.has_uncalculated {
        check_texts(&chunk, &sheet.name)?;
    }
    let tally = &mut chunk.tally;
    (tally.lines, tally.open_line) = (0, 0);
    tally.events.iter_mut().for_each(|(.., place)| *place = sheet.place(*place));
    tally.faults = tally.faults.drain(..).map(|fault| sheet.located(fault)).collect();
    tally.warnings = tally.warnings.drain(..).map(|own| sheet.located_warning(own)).collect();
    Ok(chunk)
}

/// Adds a step to the decoding of each piece.
fn with_step(
    scan: Scan,
    step: impl Fn(Result<Chunk>) -> Result<Chunk> + Send + Sync + 'static,
) -> Scan {
    let mut cutter = scan.cutter;
    let step = Arc::new(step);
    let cut = move |reader: &mut Reader| {
        let Some(Piece { bytes, records, weight, decode }) = cutter(reader)? else {
            return Ok(None);
        };
        let step = step.clone();
        Ok(Some(Piece { weight, ..Piece::new(bytes, records, move |own| step(decode(own))) }))
    };
    Scan { cutter: Box::new(cut), ..scan }
}

/// Reads a sheet as the text reader does CSV. The cutter has a reader of its own.
fn scan_sheet(sheet: Arc<Sheet>, context: &Context) -> Result<Scan> {
    let csv = text::FORMATS.iter().find(|own| own.name == "csv").expect("CSV is always there");
    let delimiter = Some(char::from(sheet.separator).to_string());
    let options = &ReadOptions { delimiter, encoding: None, ..context.options.clone() };
    let entry = &Entry::of_region("sheet.csv", sheet.text.clone());
    let mut reader = Reader::from(sheet.text.clone());
    let scan = csv.scan(&mut reader, &Context { options, entry, vector_id: None, ..*context });
    // Base64 looks like any other word.
    let is_meant = sheet.has_numbers || options.bytes_as.is_some();
    let mut scan = scan.map_err(|error| match is_meant || error.stops_the_run() {
        true => sheet.located(error),
        false => Error::not_found("the sheet has no numbers").within(&sheet.name),
    })?;
    let names = scan.names.iter().flat_map(|names| names.iter());
    names.filter_map(|name| uncalculated(name, &sheet.name)).next().map_or(Ok(()), Err)?;
    scan.warnings = scan.warnings.drain(..).map(|own| sheet.located_warning(own)).collect();
    let mut cutter = scan.cutter;
    let own = sheet.clone();
    scan.cutter = Box::new(move |_| cutter(&mut reader).map_err(|error| own.located(error)));
    Ok(with_step(scan, move |chunk| located(chunk, &sheet)))
}

/// Fails unless the records of two sheets, each with its name, can follow one another.
fn check_alike(
    first: &(String, Scan),
    other: &(String, Scan),
    options: &ReadOptions,
) -> Result<()> {
    let ((first_name, first), (name, other)) = (first, other);
    let names_differ = first.names.is_some() && other.names.is_some() && first.names != other.names;
    if first.schema != other.schema {
        let cause =
            format!("\"{name}\" holds {}, but \"{first_name}\" {}", other.schema, first.schema);
        Err(Error::corrupt(cause).with_hint("pick sheets that are alike with --key"))
    } else if names_differ && !options.ignore_names {
        let cause = format!("the columns of \"{name}\" and \"{first_name}\" have different names");
        Err(Error::ambiguous(cause).with_hint(
            "name those that they share with --columns, or join them by position with --ignore-names",
        ))
    } else {
        Ok(())
    }
}

impl Workbook {
    pub fn open(reader: &mut Reader, context: &Context) -> Result<Self> {
        let options = context.options;
        let file = reader.rest_with_progress(options)?;
        let mut book = Book::open(&file, options)?;
        let mut names = NameList::default();
        for name in book.sheet_names() {
            options.report(0, 0)?;
            if names.contains(&name) {
                return Err(Error::corrupt(format!("it has two sheets called \"{name}\"")));
            }
            let mut is_filled = false;
            let visited = book.visit(&name, &mut |_, value| {
                is_filled = !is_empty(value.as_ref());
                Ok(!is_filled)
            });
            // A damaged sheet is listed, and gives its error if it is read.
            if is_filled || visited.is_err() {
                names.push(name);
            }
        }
        if names.is_empty() {
            return Err(Error::not_found("its sheets are empty"));
        }
        Ok(Self {
            book: Mutex::new(book),
            names,
            sheets: Mutex::default(),
            stored: file.len(),
            options: options.for_opening(),
            neighbours: context.neighbours.clone(),
            piece: context.piece,
            open_embedded: context.open_embedded,
        })
    }

    fn sheet(&self, name: &str) -> Result<Arc<Sheet>> {
        let mut sheets = lock(&self.sheets);
        if !sheets.contains_key(name) {
            let sheet = Sheet::spell(&mut lock(&self.book), name, self.stored, &self.options)?;
            sheets.insert(name.into(), Arc::new(sheet));
        }
        Ok(sheets[name].clone())
    }

    /// The sheets that a pattern matches, end to end. Each is a source.
    fn scan_several(&self, matches: &[Matched], context: &Context) -> Result<Scan> {
        let options = context.options;
        let mut scans: Vec<(String, Scan)> = Vec::new();
        let (mut warnings, mut notes) = (Vec::new(), Vec::new());
        for Matched { name, source } in matches {
            let sheet = self.sheet(name)?;
            let has_numbers = sheet.has_numbers;
            let mut scan = match scan_sheet(sheet, context) {
                Err(error) if !error.is_about_one_file() => return Err(error),
                Err(_) if !has_numbers => {
                    notes.push(name);
                    continue;
                }
                Err(error) if options.on_error == OnError::Skip => {
                    warnings.push(Warning::skipped("a sheet", &error));
                    continue;
                }
                scan => scan?,
            };
            scan.warnings.retain(|warning| !warnings.contains(warning));
            warnings.append(&mut scan.warnings);
            let source = stored_source(source, context.source_prefix);
            let scan = with_step(scan, move |chunk| {
                let mut chunk = chunk?;
                chunk.annotations.sources = Sources::single(source.clone(), chunk.annotations.len);
                Ok(chunk)
            });
            scans.push((name.clone(), scan));
            check_alike(&scans[0], &scans[scans.len() - 1], options)?;
        }
        if !notes.is_empty() {
            let message = format!("passed over {} with no numbers", some_quoted("sheet", notes));
            warnings.push(Warning::new("items-without-numbers", message));
        }
        let Some((_, first)) = scans.first() else {
            return Err(Error::not_found("none of these sheets holds a table of numbers"));
        };
        let (schema, names) = (first.schema.clone(), first.names.clone());
        scans.reverse();
        let cutter = move |reader: &mut Reader| {
            while let Some((_, scan)) = scans.last_mut() {
                match (scan.cutter)(reader)? {
                    None => drop(scans.pop()),
                    piece => return Ok(piece),
                }
            }
            Ok(None)
        };
        Ok(Scan { names, warnings, has_sources: true, ..Scan::new(schema, None, Box::new(cutter)) })
    }
}

impl Container for Workbook {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    /// The values of a sheet. Nothing says where they lie, so all are read for this.
    fn open(&self, name: &str) -> Result<Item> {
        let sheet = self.sheet(name)?;
        let context = &Context {
            options: &self.options,
            entry: &Entry::of_region(name, sheet.text.clone()),
            neighbours: &self.neighbours,
            names: &NameDecoder::default(),
            piece: self.piece,
            lenient: false,
            source_prefix: None,
            vector_id: None,
            open_embedded: self.open_embedded,
            common: None,
        };
        let scan = match scan_sheet(sheet.clone(), context) {
            Err(error) if !sheet.has_numbers && !error.stops_the_run() => {
                return Ok(Item::Other("a sheet of text".into()));
            }
            scan => scan?,
        };
        let has_warned = AtomicBool::new(false);
        let scan = with_step(scan, move |chunk| {
            let mut chunk = chunk?;
            let is_described = chunk.schema.labelled || chunk.annotations.ids.is_some();
            if is_described && !has_warned.swap(true, Ordering::Relaxed) {
                let message = phrase!(
                    "left out the labels or ids of \"{}\"; --key reads one sheet with them",
                    sheet.name
                );
                chunk.tally.warnings.push(Warning::new("unused-columns", message));
            }
            Ok(chunk)
        });
        Array::of_scan(scan, &mut Reader::default(), None, context).map(Item::Numbers)
    }

    fn has_tables_of_cells(&self) -> bool {
        true
    }

    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        match &choice.values {
            _ if choice.describing().next().is_some() => Ok(None),
            Chosen::One(name) => scan_sheet(self.sheet(name)?, context).map(Some),
            Chosen::EndToEnd(matches) => self.scan_several(matches, context).map(Some),
            Chosen::SideBySide(_) => Ok(None),
        }
    }
}
