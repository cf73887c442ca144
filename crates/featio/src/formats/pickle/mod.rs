//! Pickles, joblib dumps, `.npy` files of objects and PyTorch files, all read as data. Nothing that
//! a file names is imported or called.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`opcodes`], [`strings`], [`machine`] | From bytes to a [`graph`] of inert values |
//! | [`names`], [`container`] | A name for each thing in the graph |
//! | [`numbers`], [`lists`], [`ndarray`], [`tensors`], [`stack`], [`records`] | The things that are arrays |
//! | [`storages`] | PyTorch's files around their pickle |

mod container;
mod graph;
mod lists;
mod machine;
mod names;
mod ndarray;
mod numbers;
mod opcodes;
mod records;
#[cfg(test)]
mod samples;
mod stack;
mod storages;
mod strings;
mod tensors;

use bytes::Bytes;

use self::container::Pickled;
use self::graph::{Node, Value};
use self::machine::Machine;
#[cfg(test)]
pub use self::samples::samples;
use self::storages::{LEGACY_MAGIC, Storages};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::options::ReadOptions;
use crate::format::kit::container::Container;
use crate::format::*;
use crate::formats::numpy;
use crate::source::{Reader, Region, archive};

/// Bytes of a file that detection runs as instructions.
const TRIED: usize = 2048;

/// Users give either kind of file the other's extension, so both formats read both.
pub const FORMATS: &[Format] = &[
    Format {
        detect,
        explain: |probe| old_joblib(probe.head),
        reading: Some(Reading::Container(open)),
        expands: true,
        ..Format::named("pickle", &["pkl", "pickle", "joblib"], "Python pickle or joblib dump")
    },
    Format {
        family: "pickle",
        detect: |probe| Match::sure_if(is_legacy_torch(probe.head)),
        reading: Some(Reading::Container(open)),
        claims_zip: Some(is_torch_zip),
        expands: true,
        ..Format::named("torch", &["pt", "pth"], "PyTorch tensors")
    },
];

pub fn is_torch_zip(members: &[&str]) -> bool {
    storages::root(members).is_some()
}

/// The magic number follows the protocol, and from protocol 4 a frame's length too.
fn is_legacy_torch(head: &[u8]) -> bool {
    let has_magic = |at: usize| head.get(at..).is_some_and(|rest| rest.starts_with(LEGACY_MAGIC));
    head.starts_with(b"\x80") && (has_magic(2) || has_magic(11))
}

fn old_joblib(head: &[u8]) -> Option<Error> {
    head.starts_with(b"ZF0x").then(|| {
        Error::unsupported("this is a compressed dump of a joblib before 0.10")
            .with_hint("load it with joblib, and dump it again")
    })
}

/// Protocols 0 and 1 have no magic number, so the test is whether the first instructions make sense.
fn detect(probe: &Probe) -> Match {
    if numpy::holds_objects(probe.head) {
        return Match::Sure;
    }
    let starts_right = probe.head.first().is_some_and(|first| b"\x80(c]}".contains(first));
    if !starts_right || is_legacy_torch(probe.head) {
        return Match::No;
    }
    let head = Bytes::copy_from_slice(&probe.head[..probe.head.len().min(TRIED)]);
    let is_whole = probe.size == Some(head.len() as u64);
    let mut machine = Machine::new(head.into(), 0, probe.options);
    let loaded = machine.load();
    // Any two lines of text that start with a `c` spell the name of a class.
    let is_name = |node: &Node| matches!(node, Node::Global(_));
    match loaded {
        _ if probe.head[0] != 0x80 && machine.graph.nodes.iter().all(is_name) => Match::No,
        Ok(_) => Match::Sure,
        Err(_) if !machine.cursor.ran_out || machine.steps < 4 => Match::No,
        Err(_) if is_whole => Match::Maybe,
        Err(_) => Match::Sure,
    }
}

/// Reads pickles to the end of the file, each by `load`. Several count as a list.
fn load_each<'a>(
    mut machine: Machine<'a>,
    load: fn(&mut Machine<'a>) -> Result<Value>,
) -> Result<(Machine<'a>, Value)> {
    let mut roots = vec![load(&mut machine)?];
    while !machine.cursor.is_at_end()? {
        roots.push(load(&mut machine)?);
    }
    let root = match roots[..] {
        [only] => only,
        _ => machine.graph.add(Node::List(roots)),
    };
    Ok((machine, root))
}

/// Reads the pickles from `start` on. They have a memo each, unless that leaves a reference unmet.
fn load_all(file: Region, start: u64, prefix: &str, options: &ReadOptions) -> Result<Pickled> {
    let machine = || Machine::new(file.clone(), start, options);
    let (machine, root) = match load_each(machine(), Machine::load) {
        Err(first) if first.kind() == ErrorKind::Corrupt => {
            // The way that got further has met the true damage.
            let further = |second: Error| match second.kind() {
                ErrorKind::Corrupt if second.place().byte < first.place().byte => first,
                _ => second,
            };
            load_each(machine(), Machine::load_with_memo).map_err(further)?
        }
        loaded => loaded?,
    };
    Pickled::new(machine, root, Storages::default(), prefix)
}

/// Opens an `.npy` file of objects. Each name starts with `prefix`.
pub fn open_objects(
    file: Region,
    prefix: &str,
    options: &ReadOptions,
) -> Result<Box<dyn Container>> {
    let mut reader = Reader::from(file.clone());
    numpy::Description::read(&mut reader, &options.limits)?;
    Ok(Box::new(load_all(file, reader.position(), prefix, options)?))
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Box<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let options = context.options;
    let file = reader.rest_with_progress(options)?;
    let head = file.slice(0, 512).read()?;
    if let Some(error) = old_joblib(&head) {
        Err(error)
    } else if numpy::holds_objects(&head) {
        open_objects(file, "", options)
    } else if archive::is_zip(&head) {
        Ok(Box::new(storages::open_zip(&file, options)?))
    } else if is_legacy_torch(&head) {
        let mut machine = Machine::new(file, 0, options);
        let (object, storages) = storages::load_legacy(&mut machine)?;
        Ok(Box::new(Pickled::new(machine, object, storages, "")?))
    } else {
        Ok(Box::new(load_all(file, 0, "", options)?))
    }
}
