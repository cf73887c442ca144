//! Every format, cut at every length and with each byte changed: the result is an error that names
//! the file, or a valid read. It is never a panic or a huge allocation.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Cursor;

use super::{Case, cases};
use crate::{ErrorKind, Input, Records, formats};

/// The memory limit of these reads. An allocation may be a little larger, as vectors grow.
const MEMORY: usize = 16 << 20;
/// Of a longer file only this many positions are tried, spread evenly, to keep the test quick.
const MOST_POSITIONS: usize = 1500;

thread_local! {
    static LARGEST_REQUEST: Cell<usize> = const { Cell::new(0) };
}

struct Watching;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_REQUEST.set(LARGEST_REQUEST.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        LARGEST_REQUEST.set(LARGEST_REQUEST.get().max(layout.size()));
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

impl Case {
    /// Reads damaged bytes, and checks whatever holds for any outcome.
    fn read_damaged(&self, bytes: Vec<u8>, change: &str) -> Option<Records> {
        let how = format!("{}, {change}", self.format.name);
        let mut options = self.sample.options.clone().format(self.format.name).threads(1);
        options.limits.memory = Some(MEMORY as u64);
        options.limits.record = MEMORY as u64;
        LARGEST_REQUEST.set(0);
        let result = options.read([Input::from_reader(&self.name, Cursor::new(bytes))]);
        let largest = LARGEST_REQUEST.get();
        assert!(largest <= 8 * MEMORY, "{how}: {largest} bytes were asked for at once");
        match result {
            Ok(records) => {
                assert_eq!(
                    records.shape().iter().product::<usize>(),
                    records.values().len(),
                    "{how}"
                );
                let labels = records.columns().labels();
                assert!(labels.is_none_or(|labels| labels.len() == records.len()), "{how}");
                Some(records)
            }
            Err(error) => {
                let blames_data = matches!(
                    error.kind(),
                    ErrorKind::Corrupt
                        | ErrorKind::Ambiguous
                        | ErrorKind::NotFound
                        | ErrorKind::Unsupported
                        | ErrorKind::Limit
                );
                let names_file = error.file().is_some_and(|file| file.starts_with(&self.name));
                assert!(blames_data && names_file, "{how}: {error}");
                None
            }
        }
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        // An odd step reaches every byte of the fields, whose sizes are powers of two.
        (0..self.bytes.len()).step_by((self.bytes.len() / MOST_POSITIONS) | 1)
    }
}

#[test]
fn every_cut_is_an_error_unless_the_rest_is_a_valid_file() {
    for case in cases() {
        for len in case.positions() {
            let read = case.read_damaged(case.bytes[..len].to_vec(), &format!("cut to {len}"));
            // Padding and other arrays may follow the values, which are then still whole.
            let is_wrong = read.is_some_and(|records| *records.values() != case.sample.values);
            assert!(
                !is_wrong || case.sample.may_end_anywhere,
                "{} cut to {len} was read",
                case.format.name
            );
        }
    }
}

/// Without `--from`, no other format may take a cut file for one of its own.
#[test]
fn every_cut_under_its_own_extension_is_an_error_or_what_the_format_reads() {
    let mut wrong = Vec::new();
    let is_named = |case: &Case| case.sample.is_detected && !case.format.extensions.is_empty();
    for case in cases().filter(is_named) {
        let is_wrong = |&len: &usize| {
            let bytes = case.bytes[..len].to_vec();
            let input = || Input::from_reader(&case.name, Cursor::new(bytes.clone()));
            let options = case.sample.options.clone().threads(1);
            let Ok(detected) = options.read([input()]) else { return false };
            // The cut may leave a whole file of a sibling, as half a blob of f64 is one of f32.
            let mut family =
                formats().iter().filter(|own| own.family == case.format.family && own.readable());
            !family.any(|own| {
                let named = options.clone().format(own.name).read([input()]);
                named.is_ok_and(|named| named.values().as_bytes() == detected.values().as_bytes())
            })
        };
        let lengths: Vec<_> = case.positions().filter(is_wrong).collect();
        if !lengths.is_empty() {
            wrong.push(format!("{} cut to {lengths:?}", case.format.name));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn no_changed_byte_does_harm_or_gets_past_a_checksum() {
    for case in cases() {
        for (at, mask) in case.positions().flat_map(|at| [0x01, 0x40, 0xff].map(|mask| (at, mask)))
        {
            let mut bytes = case.bytes.clone();
            bytes[at] ^= mask;
            let change = format!("byte {at} xor {mask}");
            if let Some(records) =
                case.read_damaged(bytes, &change).filter(|_| case.sample.has_checksums)
            {
                assert_eq!(*records.values(), case.sample.values, "{}, {change}", case.format.name);
            }
        }
    }
}

/// A reader that stops at the end of what it expects would drop a second dump without a word.
#[test]
fn no_byte_after_the_end_is_passed_over_in_silence() {
    let mut silent = Vec::new();
    for case in cases() {
        let whole =
            case.read_damaged(case.bytes.clone(), "unchanged").expect("the sample is valid");
        let junk = b"\xfe\x01\x02 and some more bytes, \x80\x81 which are of no format".repeat(24);
        for (what, more) in [("itself", &case.bytes), ("junk", &junk)] {
            let read = case.read_damaged([&case.bytes, &more[..]].concat(), what);
            let says_nothing = |records: Records| {
                records.values() == whole.values() && records.warnings() == whole.warnings()
            };
            if read.is_some_and(says_nothing) {
                silent.push(format!("{} followed by {what}", case.format.name));
            }
        }
    }
    assert_eq!(silent, [""; 0]);
}
