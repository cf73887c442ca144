//! The protobuf messages `Example` and `SequenceExample`. The first is the second without steps.
//!
//! | Message | Fields |
//! | --- | --- |
//! | Example | 1 features, 2 feature lists |
//! | Features, feature lists | 1, repeated: an entry of 1 name and 2 feature or feature list |
//! | Feature list | 1, repeated: the feature of each step |
//! | Feature | One of 1 byte strings, 2 f32 and 3 i64, each a message that repeats field 1 |

use bytes::Bytes;
use prost::{Message, Oneof};

use super::room;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::converted;
use crate::records::gb::UNLABELLED;
use crate::records::label_texts;

/// What a short value takes as a string of its own, and again in a label.
const FOR_A_TEXT: usize = 80;

pub struct Example {
    maps: Maps,
    /// Whether the entries of each map are in the order of their names.
    is_sorted: bool,
}

#[derive(Message)]
struct Maps {
    #[prost(message, optional, tag = "1")]
    features: Option<Entries>,
    #[prost(message, optional, tag = "2")]
    feature_lists: Option<Entries>,
}

#[derive(Message)]
struct Entries {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<Entry>,
}

/// The value stays as bytes, so that only the features that are wanted get decoded.
#[derive(Message)]
struct Entry {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

#[derive(Message)]
struct FeatureList {
    #[prost(message, repeated, tag = "1")]
    steps: Vec<Feature>,
}

#[derive(Clone, Message)]
pub struct Feature {
    #[prost(oneof = "Kind", tags = "1, 2, 3")]
    kind: Option<Kind>,
}

#[derive(Clone, Oneof)]
enum Kind {
    #[prost(message, tag = "1")]
    Strings(Strings),
    #[prost(message, tag = "2")]
    Floats(Floats),
    #[prost(message, tag = "3")]
    Integers(Integers),
}

#[derive(Clone, Message)]
struct Strings {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    all: Vec<Bytes>,
}

#[derive(Clone, Message)]
struct Floats {
    #[prost(float, repeated, tag = "1")]
    all: Vec<f32>,
}

#[derive(Clone, Message)]
struct Integers {
    #[prost(int64, repeated, tag = "1")]
    all: Vec<i64>,
}

/// What an example has under a name.
pub enum Content {
    Once(Feature),
    Steps(Vec<Feature>),
}

impl Content {
    pub fn features(&self) -> &[Feature] {
        match self {
            Self::Once(feature) => std::slice::from_ref(feature),
            Self::Steps(steps) => steps,
        }
    }
}

fn decode<M: Message + Default>(bytes: Bytes, needed: fn(&[u8]) -> usize) -> Result<M> {
    room::require(&bytes, needed)?;
    M::decode(bytes).map_err(|_| Error::unsupported("the record is no Example or SequenceExample"))
}

fn entries(map: &Option<Entries>) -> &[Entry] {
    map.as_ref().map_or(&[], |map| &map.entries)
}

fn names(map: &Option<Entries>) -> impl Iterator<Item = &str> {
    entries(map).iter().map(|entry| str::from_utf8(&entry.name).expect("names were made UTF-8"))
}

impl Maps {
    fn both(&mut self) -> impl Iterator<Item = &mut Vec<Entry>> {
        self.features.iter_mut().chain(&mut self.feature_lists).map(|map| &mut map.entries)
    }
}

impl Example {
    pub fn parse(bytes: Bytes, names: &NameDecoder) -> Result<Self> {
        let mut maps: Maps = decode(bytes, room::of_example)?;
        // Protobuf defines names to be UTF-8. Any other is known by its escaped form from here on.
        for entry in maps.both().flatten().filter(|entry| !entry.name.is_ascii()) {
            if str::from_utf8(&entry.name).is_err() {
                entry.name = names.for_utf8().decode(&entry.name).into_owned().into();
            }
        }
        let example = Self { maps, is_sorted: false };
        // Each step of a sequence looks for a shape beside it.
        Ok(if example.is_sequence() { example.sorted() } else { example })
    }

    /// The same example, in which a name is found without going through all the others.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        self.maps.both().for_each(|entries| entries.sort_by(|a, b| a.name.cmp(&b.name)));
        Self { is_sorted: true, ..self }
    }

    pub fn encode(features: Vec<(Bytes, Feature)>) -> Vec<u8> {
        let entry = |(name, feature): (Bytes, Feature)| Entry {
            name,
            value: feature.encode_to_vec().into(),
        };
        let entries = features.into_iter().map(entry).collect();
        Maps { features: Some(Entries { entries }), feature_lists: None }.encode_to_vec()
    }

    pub fn is_sequence(&self) -> bool {
        self.maps.feature_lists.is_some()
    }

    pub fn has(&self, name: &str) -> bool {
        self.is_list(name) || self.find(&self.maps.features, name).is_some()
    }

    /// Whether it has a feature list of this name.
    pub fn is_list(&self, name: &str) -> bool {
        self.find(&self.maps.feature_lists, name).is_some()
    }

    /// Every name of either map, once.
    pub fn names(&self) -> Vec<&str> {
        let mut all: Vec<_> =
            names(&self.maps.features).chain(names(&self.maps.feature_lists)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Of two entries of one name, the later counts.
    fn find(&self, map: &Option<Entries>, name: &str) -> Option<Bytes> {
        let mut entries = entries(map);
        if self.is_sorted {
            let end = entries.partition_point(|entry| entry.name[..] <= *name.as_bytes());
            entries = &entries[end.saturating_sub(1)..end];
        }
        entries.iter().rfind(|entry| entry.name == name).map(|entry| entry.value.clone())
    }

    /// A name's feature list, or else its feature.
    pub fn get(&self, name: &str) -> Result<Option<Content>> {
        if let Some(list) = self.find(&self.maps.feature_lists, name) {
            let list: FeatureList = decode(list, room::of_feature_list)?;
            return Ok(Some(Content::Steps(list.steps)));
        }
        let once = |feature| decode(feature, room::of_feature).map(Content::Once);
        self.find(&self.maps.features, name).map(once).transpose()
    }

    /// A name's feature, if the example has it once.
    pub fn once(&self, name: &str) -> Result<Option<Feature>> {
        Ok(if let Some(Content::Once(feature)) = self.get(name)? { Some(feature) } else { None })
    }
}

impl Feature {
    pub fn of_string(bytes: &[u8]) -> Self {
        Self { kind: Some(Kind::Strings(Strings { all: vec![Bytes::copy_from_slice(bytes)] })) }
    }

    pub fn of_floats(all: Vec<f32>) -> Self {
        Self { kind: Some(Kind::Floats(Floats { all })) }
    }

    pub fn of_integers(all: Vec<i64>) -> Self {
        Self { kind: Some(Kind::Integers(Integers { all })) }
    }

    pub fn integers(&self) -> Option<&[i64]> {
        if let Some(Kind::Integers(integers)) = &self.kind { Some(&integers.all) } else { None }
    }

    pub fn is_strings(&self) -> bool {
        matches!(self.kind, Some(Kind::Strings(_)))
    }

    pub fn strings(&self) -> &[Bytes] {
        if let Some(Kind::Strings(strings)) = &self.kind { &strings.all } else { &[] }
    }

    /// Whether it is strings that read as text, unlike a picture or quantised values.
    pub fn is_text(&self, names: &NameDecoder) -> bool {
        let is_printable = |own: char| !own.is_control() || own.is_ascii_whitespace();
        let is_text =
            |own: &Bytes| names.exactly(own).is_some_and(|text| text.chars().all(is_printable));
        self.is_strings() && self.strings().iter().all(is_text)
    }

    /// The type and shape as a record. A string is its bytes, and several strings need one length.
    pub fn form(&self) -> Option<(Dtype, Vec<usize>)> {
        match self.kind.as_ref()? {
            Kind::Floats(floats) => Some((Dtype::F32, vec![floats.all.len()])),
            Kind::Integers(integers) => Some((Dtype::I64, vec![integers.all.len()])),
            Kind::Strings(Strings { all }) => {
                let len = all.first().map_or(0, Bytes::len);
                let shape = if all.len() > 1 { vec![all.len(), len] } else { vec![len] };
                all.iter().all(|own| own.len() == len).then_some((Dtype::U8, shape))
            }
        }
    }

    /// Appends the values to others. Numbers are cast to their type, and strings are their bytes.
    pub fn append_to(&self, values: &mut Values) -> Result<()> {
        let (dtype, bytes): (_, &[u8]) = match &self.kind {
            Some(Kind::Floats(floats)) => (Dtype::F32, bytemuck::cast_slice(&floats.all)),
            Some(Kind::Integers(integers)) => (Dtype::I64, bytemuck::cast_slice(&integers.all)),
            _ => return self.strings().iter().try_for_each(|own| values.push_bytes(own)),
        };
        if dtype == values.dtype() {
            return values.push_bytes(bytes);
        }
        values.push_bytes(converted(Values::from_bytes(dtype, bytes)?, values.dtype())?.as_bytes())
    }

    /// Its values as one text, joined by commas.
    pub fn text(&self, names: &NameDecoder) -> Result<String> {
        let bytes = match &self.kind {
            Some(Kind::Floats(floats)) => floats.all.len() * FOR_A_TEXT,
            Some(Kind::Integers(integers)) => integers.all.len() * FOR_A_TEXT,
            // A byte that is escaped takes four, here and again in the label.
            Some(Kind::Strings(strings)) => {
                strings.all.iter().map(|own| FOR_A_TEXT + 8 * own.len()).sum()
            }
            None => 0,
        };
        require_room(bytes)?;
        let texts: Vec<String> = match &self.kind {
            Some(Kind::Floats(floats)) => label_texts(&floats.all.clone().into()),
            Some(Kind::Integers(integers)) => integers.all.iter().map(i64::to_string).collect(),
            Some(Kind::Strings(strings)) => {
                strings.all.iter().map(|own| names.decode(own).into_owned()).collect()
            }
            None => Vec::new(),
        };
        Ok(if texts.is_empty() { UNLABELLED.into() } else { texts.join(",") })
    }
}
