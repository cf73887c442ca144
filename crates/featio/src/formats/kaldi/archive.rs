//! Walking from key to key.

use bytes::Bytes;

use super::Table;
use super::object::{BINARY_MARK, Form, Object, foreign};
use crate::base::error::{Error, Place, Result};
use crate::base::names::escaped;
use crate::base::wording::quoted;
use crate::format::Probe;
use crate::format::kit::fields::text::is_number;
use crate::format::kit::fields::window::Window;
use crate::source::Region;

pub const EXTENSION: &str = "ark";

pub fn is_in_key(byte: u8) -> bool {
    byte > b' ' && byte != 0x7f
}

/// The first key, and what follows it.
pub fn split_key(head: &[u8]) -> (&[u8], &[u8]) {
    let head = head.trim_ascii_start();
    head.split_at(head.iter().position(|&byte| !is_in_key(byte)).unwrap_or(head.len()))
}

/// Whether a file starts with an object instead of a key.
fn is_lone(head: &[u8]) -> bool {
    head.starts_with(BINARY_MARK) || split_key(head).0 == b"["
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Whether text starts with numbers between brackets, spaced as Kaldi spaces them.
fn starts_with_brackets(text: &[u8]) -> bool {
    let [b'[', first @ (b' ' | b'\n' | b'\r'), inside @ ..] = text.trim_ascii_start() else {
        return false;
    };
    match memchr::memchr(b']', inside).map(|close| inside.split_at(close)) {
        // An empty object shows nothing, so the next entry decides.
        Some((inside, rest)) if words(inside).next().is_none() => words(rest).nth(2) == Some(b"["),
        Some((inside, _)) => words(inside).all(is_number),
        // A title that ends in a bracket may stand above a table. Kaldi would put one more space
        // before the bracket, and indent the rows.
        None => {
            let is_spaced =
                text.starts_with(b" [") && (*first == b' ' || inside.starts_with(b"  "));
            is_spaced && words(inside).take(100).all(is_number)
        }
    }
}

/// Whether bytes start with the mark and the tag of a binary object.
pub fn is_tagged(object: &[u8]) -> bool {
    let tags: [&[u8]; 8] = [b"FM ", b"DM ", b"FV ", b"DV ", b"CM ", b"CM2 ", b"CM3 ", b"\x04"];
    let rest = object.strip_prefix(BINARY_MARK);
    rest.is_some_and(|rest| foreign(rest).is_some() || tags.iter().any(|tag| rest.starts_with(tag)))
}

pub fn is_evident(probe: &Probe) -> bool {
    // A dump of floats may start with the mark and the byte 4 by chance.
    if is_lone(probe.head) {
        return (is_tagged(probe.head) && probe.head[2] != 4)
            || (probe.head.starts_with(b" [") && starts_with_brackets(probe.head));
    }
    let (key, [b' ', object @ ..]) = split_key(probe.head) else { return false };
    // A comment or a printed list is no key.
    let could_be_key = !matches!(key, [] | [b'#' | b'%' | b'[', ..]);
    is_tagged(object) || (could_be_key && starts_with_brackets(object))
}

/// The key at `offset` and its object, if that has plain values and both headers fit `len` bytes.
fn plain_entry(file: &Region, offset: u64, len: u64) -> Result<Option<(Bytes, Object)>> {
    let head = file.slice(offset, len).read()?;
    let key = head.iter().take_while(|&&byte| is_in_key(byte)).count();
    let object =
        head[key..].strip_prefix(b" ").filter(|rest| key > 0 && rest.starts_with(BINARY_MARK));
    let object = object.and_then(|rest| Object::of_binary(rest, offset + key as u64 + 1).ok());
    let object = object.filter(|own| matches!(own.form, Form::Plain(_)) && own.end <= file.len());
    Ok(object.map(|object| (head.slice(..key), object)))
}

/// Lists the entries, and says whether they have keys.
pub fn list(file: Region, table: &mut Table) -> Result<bool> {
    let limits = &table.context.options.limits;
    let mut window = Window::new(file);
    let next_entry =
        |window: &mut Window, from| window.find(from, |byte| !byte.is_ascii_whitespace());
    if is_lone(window.at(0, 64)?) {
        let object = Object::at(&mut window, 0, limits)?;
        if let Some(surplus) = next_entry(&mut window, object.end)? {
            let cause = "bytes follow an object that has no key, so it should be the only one";
            return Err(Error::corrupt(cause).at(Place::byte(surplus)));
        }
        return table.push(b"", Place::byte(0), object).map(|_| false);
    }
    let mut offset = 0;
    // Between long entries only the headers are read. That takes more reads, but fewer bytes.
    let options = table.context.options;
    let long = if options.wants_any_rows || options.keeps_files_apart { 1 << 10 } else { 8 << 10 };
    let head_after = |key: &[u8], object: &Object| {
        let is_long = matches!(object.form, Form::Plain(_)) && object.end - object.start >= long;
        is_long.then_some(key.len() as u64 + 32)
    };
    let mut next_head = None;
    loop {
        let plain = next_head.map(|len| plain_entry(window.region(), offset, len)).transpose()?;
        if let Some((key, object)) = plain.flatten() {
            let place = Place::byte(offset);
            (offset, next_head) = (object.end, head_after(&key, &object));
            table.push(&key, place, object)?;
            continue;
        }
        let Some(start) = next_entry(&mut window, offset)? else { break };
        let place = Place::byte(start);
        let end = window.find(start, |byte| !is_in_key(byte))?.unwrap_or(window.region().len());
        limits.check_token((end - start) as usize).map_err(|error| error.at(place))?;
        let key = window.at(start, (end - start) as usize)?.to_vec();
        let object_start = match window.at(end, 1)? {
            b" " | b"\t" => end + 1,
            // An empty list of integers has lost its space.
            b"\n" | b"\r" => end,
            b"" => {
                return Err(
                    Error::corrupt(format!("cut short in the key {}", quoted(&key))).at(place)
                );
            }
            _ => return Err(Error::corrupt("no key stands where an entry should start").at(place)),
        };
        let object = Object::at(&mut window, object_start, limits)
            .map_err(|error| error.within(&escaped(&key)))?;
        (offset, next_head) = (object.end, head_after(&key, &object));
        table.push(&key, place, object)?;
    }
    Ok(true)
}
