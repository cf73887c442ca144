//! PyTorch's two kinds of file. Both have a pickle that names storages, and the storages apart.
//!
//! | Kind | Layout |
//! | --- | --- |
//! | Zip | `ROOT/data.pkl`, each storage as `ROOT/data/KEY`, and `ROOT/byteorder` |
//! | Before 1.6 | Pickles of a magic number, a version, system facts, the object and a list of keys. Then for each key an i64 count and the values |
//!
//! The pickle names a storage as (`storage`, class, key, device, count), in the older kind followed
//! by `None` or by the (key, offset, count) of a view. Files of the older kind may follow each other.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::container::Pickled;
use super::graph::{Graph, Node, Value, malformed};
use super::machine::Machine;
use crate::base::error::{Error, Place, Result};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::source::Region;
use crate::source::archive::{self, Member};

pub const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// The bytes that tensors are views of.
pub enum Storage {
    Plain(Region),
    /// A member's checksum is verified once, when the first tensor in it is read.
    Zipped {
        archive: Region,
        member: Member,
        options: Arc<ReadOptions>,
        verified: OnceLock<Result<Region>>,
    },
}

impl Storage {
    pub fn size(&self) -> u64 {
        match self {
            Self::Plain(region) => region.len(),
            Self::Zipped { member, .. } => member.size,
        }
    }

    /// Like [`region`](Self::region), without the pass over all bytes that a checksum needs.
    pub fn unchecked(&self) -> Result<Region> {
        let Self::Zipped { archive, member, .. } = self else { return self.region() };
        member.open(archive)?.rest_in_place().map_or_else(|| self.region(), Ok)
    }

    pub fn region(&self) -> Result<Region> {
        match self {
            Self::Plain(region) => Ok(region.clone()),
            Self::Zipped { archive, member, options, verified } => {
                if let Some(known) = verified.get() {
                    return known.clone();
                }
                match member.region(archive, options) {
                    // After Ctrl-C, a container that stays open may be asked again.
                    Err(error) if error.stops_the_run() => Err(error),
                    region => verified.get_or_init(|| region).clone(),
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Storages {
    /// For each call of `torch.save`, its first node and its storages by key. Two calls may use one
    /// key for different values.
    saves: Vec<(usize, HashMap<String, Arc<Storage>>)>,
    pub is_big_endian: bool,
}

impl Storages {
    /// The storage that the node at this index means by `key`.
    pub fn get(&self, node: usize, key: &str) -> Option<Arc<Storage>> {
        let begun = self.saves.partition_point(|(first_node, _)| *first_node <= node);
        self.saves[..begun].last()?.1.get(key).cloned()
    }
}

/// The magic number follows the protocol, and from protocol 4 a frame's length too.
pub fn is_legacy(head: &[u8]) -> bool {
    let has_magic = |at: usize| head.get(at..).is_some_and(|rest| rest.starts_with(LEGACY_MAGIC));
    head.starts_with(b"\x80") && (has_magic(2) || has_magic(11))
}

/// How a pickle names a storage.
pub struct StorageId {
    /// The type of its values as PyTorch spells it in the class's name, such as `Float`.
    pub class: String,
    pub key: String,
    /// The values before the view that is meant.
    pub offset: usize,
}

impl StorageId {
    pub fn of(graph: &Graph, node: &Node) -> Option<Self> {
        let Node::PersistentId(id) = node else { return None };
        let &[tag, class, key, _device, _count, ref view @ ..] = graph.items(*id) else {
            return None;
        };
        graph.word(tag).filter(|tag| tag == "storage")?;
        let offset = view.first().and_then(|&view| graph.items(view).get(1));
        Some(Self {
            class: graph.name(class).1.strip_suffix("Storage")?.to_owned(),
            key: graph.word(key)?,
            offset: offset.map_or(Ok(0), |&offset| graph.size(offset)).ok()?,
        })
    }

    /// The bytes of a value, which are needed even for types that featio only steps over.
    fn value_size(&self) -> Option<u64> {
        Some(match self.class.as_str() {
            "ComplexDouble" => 16,
            "Double" | "Long" | "ComplexFloat" => 8,
            "Float" | "Int" | "QInt32" => 4,
            "Half" | "BFloat16" | "Short" => 2,
            "Char" | "Byte" | "Bool" | "Untyped" | "QInt8" | "QUInt8" | "QUInt4x2" | "QUInt2x4" => {
                1
            }
            _ => return None,
        })
    }
}

/// The folder that holds all members, if a zip archive with these is PyTorch's. Its exported
/// programs and packages have no `data.pkl`, but the same bookkeeping.
pub fn root<'a>(members: &[&'a str]) -> Option<&'a str> {
    let (root, _) = members.first()?.split_once('/')?;
    let has = |own: &str| members.iter().any(|name| name.split_once('/') == Some((root, own)));
    let is_versioned = has("version") || has(".data/version");
    let is_torch = match has("data.pkl") {
        true => is_versioned || has("byteorder") || has("data/0"),
        false => is_versioned && (has("byteorder") || has(".data/extern_modules")),
    };
    is_torch.then_some(root)
}

pub fn open_zip(archive: &Region, options: &ReadOptions, decoder: &NameDecoder) -> Result<Pickled> {
    // No member's name is ever shown. They are decoded like the pickle's keys for the storages, as
    // UTF-8 with escapes, and by a decoder of their own, so that an odd root brings no warning.
    let members = archive::members(archive, &NameDecoder::default())?;
    let names: Vec<&str> = members.iter().map(|(name, _)| name.as_str()).collect();
    let not_torch = || Error::corrupt("it is a zip archive, but not one of PyTorch's");
    let root = format!("{}/", root(&names).ok_or_else(not_torch)?);
    let mut storages = Storages::default();
    let mut by_key = HashMap::default();
    let mut pickle = None;
    let shared = Arc::new(options.clone());
    for (name, member) in members {
        let own = name.strip_prefix(&root).unwrap_or_default();
        if let Some(key) = own.strip_prefix("data/") {
            let verified = OnceLock::new();
            let storage = Storage::Zipped {
                archive: archive.clone(),
                member,
                options: shared.clone(),
                verified,
            };
            by_key.insert(key.to_owned(), Arc::new(storage));
        } else if own == "data.pkl" {
            pickle = Some(member.region(archive, options)?);
        } else if own == "byteorder" {
            storages.is_big_endian =
                member.region(archive, options)?.slice(0, 4).read()?[..] == *b"big";
        }
    }
    let pickle = pickle.ok_or_else(|| {
        Error::unsupported("it is a program or package of PyTorch's, with no data.pkl")
            .with_hint("load it with PyTorch, and give its tensors to torch.save")
    })?;
    let mut machine = Machine::new(pickle, 0, options);
    let object = machine.load()?;
    machine.cursor.expect_end("the pickle in data.pkl")?;
    storages.saves.push((0, by_key));
    Pickled::new(machine, object, storages, archive, "", decoder)
}

/// Reads a file of the older kind to its end, and gives its object, or a list of several.
pub fn load_legacy(machine: &mut Machine) -> Result<(Value, Storages)> {
    let mut storages = Storages::default();
    let mut objects = vec![load_one_save(machine, &mut storages)?];
    while is_legacy(&machine.cursor.rest().slice(0, 32).read()?) {
        objects.push(load_one_save(machine, &mut storages)?);
    }
    machine.cursor.expect_end("what torch.save wrote")?;
    Ok((machine.one_or_list(objects), storages))
}

fn load_one_save(machine: &mut Machine, storages: &mut Storages) -> Result<Value> {
    let first_node = machine.graph.nodes.len();
    for _magic_version_and_facts in 0..3 {
        machine.load()?;
    }
    let object = machine.load()?;
    let keys = machine.load()?;
    let Machine { graph, cursor, options, .. } = machine;
    let ids = graph.nodes[first_node..].iter().filter_map(|node| StorageId::of(graph, node));
    let value_sizes: HashMap<_, _> =
        ids.filter_map(|id| Some((id.key.clone(), id.value_size()?))).collect();
    let mut by_key = HashMap::default();
    for &key in graph.items(keys) {
        options.report(0, 0)?;
        let key = graph.word(key).ok_or_else(|| malformed("the list of storages"))?;
        let value_size = value_sizes.get(&key).ok_or_else(|| {
            Error::unsupported("it has a storage of a type that featio does not know")
                .at(Place::byte(cursor.position()))
        })?;
        let count = cursor.unsigned::<8>()?;
        let values = cursor.take(count.saturating_mul(*value_size))?;
        by_key.insert(key, Arc::new(Storage::Plain(values)));
    }
    storages.saves.push((first_node, by_key));
    Ok(object)
}
