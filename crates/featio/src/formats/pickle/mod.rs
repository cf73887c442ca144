//! Pickles, joblib dumps, `.npy` files of objects and PyTorch files, all read as data. Nothing that
//! a file names is imported or called.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`opcodes`], [`strings`], [`operands`], [`machine`] | From bytes to a [`graph`] of inert values |
//! | [`memo`], [`origin`] | References to what was spelt before, even in an earlier pickle |
//! | [`names`], [`sharing`], [`container`] | A name for each thing in the graph |
//! | [`numbers`], [`lists`], [`ndarray`], [`plain`], [`tensors`], [`stack`], [`records`] | The things that are arrays |
//! | [`pandas`], [`columns`], [`arrow_strings`] | The things that are tables |
//! | [`holding`] | Whether something that is no array holds data |
//! | [`storages`] | PyTorch's files around their pickle |

mod arrow_strings;
mod columns;
mod container;
mod graph;
mod holding;
mod lists;
mod machine;
mod memo;
mod names;
mod ndarray;
mod numbers;
mod opcodes;
mod operands;
mod origin;
mod pandas;
mod plain;
mod records;
#[cfg(test)]
mod samples;
mod sharing;
mod stack;
mod storages;
mod strings;
mod tensors;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use bytes::Bytes;

use self::container::Pickled;
use self::graph::Node;
use self::machine::Machine;
#[cfg(test)]
pub use self::samples::samples;
use self::storages::Storages;
use crate::base::error::{Error, Result};
use crate::base::names::NameDecoder;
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
        detect: |probe| Match::sure_if(storages::is_legacy(probe.head)),
        reading: Some(Reading::Container(open)),
        claims_zip: Some(is_torch_zip),
        expands: true,
        ..Format::named("torch", &["pt", "pth"], "PyTorch tensors")
    },
];

pub fn is_torch_zip(members: &[&str]) -> bool {
    storages::root(members).is_some()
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
    if !starts_right || storages::is_legacy(probe.head) {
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

/// Opens an `.npy` file of objects. Each name starts with `prefix`.
pub fn open_objects(
    file: Region,
    prefix: &str,
    options: &ReadOptions,
    decoder: &NameDecoder,
) -> Result<Pickled> {
    let mut reader = Reader::from(file.clone());
    numpy::Description::read(&mut reader, &options.limits)?;
    let mut machine = Machine::new(file.clone(), reader.position(), options);
    let array = machine.load_only()?;
    machine.cursor.expect_end("the array of objects")?;
    Pickled::new(machine, array, Storages::default(), &file, prefix, decoder)
}

/// The strings or numbers that a pickle has under `name`, as texts in C order.
#[cfg(feature = "hdf5")]
pub fn texts_in(
    file: Region,
    name: &str,
    options: &ReadOptions,
    decoder: &NameDecoder,
) -> Result<Vec<String>> {
    let mut machine = Machine::new(file.clone(), 0, options);
    let root = machine.load()?;
    Pickled::new(machine, root, Storages::default(), &file, "", decoder)?.texts(name)
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let options = context.options;
    let file = reader.rest_with_progress(options)?;
    let head = file.slice(0, 512).read()?;
    let pickled = if let Some(error) = old_joblib(&head) {
        return Err(error);
    } else if numpy::holds_objects(&head) {
        open_objects(file, "", options, context.names)?
    } else if archive::is_zip(&head) {
        storages::open_zip(&file, options, context.names)?
    } else {
        let mut machine = Machine::new(file.clone(), 0, options);
        let (root, storages) = match storages::is_legacy(&head) {
            true => storages::load_legacy(&mut machine)?,
            false => (machine.load_to_end()?, Storages::default()),
        };
        Pickled::new(machine, root, storages, &file, "", context.names)?
    };
    Ok(Arc::new(pickled))
}
