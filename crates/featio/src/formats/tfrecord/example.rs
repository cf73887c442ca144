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

use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::container::text_of;
use crate::records::gb::UNLABELLED;
use crate::records::label_texts;

#[derive(Message)]
pub struct Example {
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

fn decode<M: Message + Default>(bytes: Bytes) -> Result<M> {
    M::decode(bytes).map_err(|_| Error::unsupported("the record is no Example or SequenceExample"))
}

fn entries(map: &Option<Entries>) -> impl DoubleEndedIterator<Item = &Entry> {
    map.iter().flat_map(|map| &map.entries)
}

fn names(map: &Option<Entries>) -> impl Iterator<Item = String> {
    entries(map).map(|entry| String::from_utf8_lossy(&entry.name).into_owned())
}

impl Example {
    pub fn parse(bytes: Bytes) -> Result<Self> {
        decode(bytes)
    }

    pub fn of(features: Vec<(&'static str, Feature)>) -> Self {
        let entry = |(name, feature): (&'static str, Feature)| Entry {
            name: name.into(),
            value: feature.encode_to_vec().into(),
        };
        let entries = features.into_iter().map(entry).collect();
        Self { features: Some(Entries { entries }), feature_lists: None }
    }

    pub fn is_sequence(&self) -> bool {
        self.feature_lists.is_some()
    }

    pub fn feature_names(&self) -> impl Iterator<Item = String> {
        names(&self.features)
    }

    pub fn list_names(&self) -> impl Iterator<Item = String> {
        names(&self.feature_lists)
    }

    /// A name's feature list, or else its feature. Of two entries of one name, the later counts.
    pub fn get(&self, name: &str) -> Result<Option<Content>> {
        let find =
            |map| entries(map).rfind(|entry| entry.name == name).map(|own| own.value.clone());
        if let Some(list) = find(&self.feature_lists) {
            return Ok(Some(Content::Steps(decode::<FeatureList>(list)?.steps)));
        }
        find(&self.features).map(|feature| decode(feature).map(Content::Once)).transpose()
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

    /// Appends the values to others of their type.
    pub fn append_to(&self, values: &mut Values) -> Result<()> {
        match &self.kind {
            Some(Kind::Floats(floats)) => values.push_bytes(bytemuck::cast_slice(&floats.all)),
            Some(Kind::Integers(integers)) => {
                values.push_bytes(bytemuck::cast_slice(&integers.all))
            }
            Some(Kind::Strings(strings)) => {
                strings.all.iter().try_for_each(|own| values.push_bytes(own))
            }
            None => Ok(()),
        }
    }

    /// Each value as text.
    pub fn texts(&self) -> Vec<String> {
        match &self.kind {
            Some(Kind::Floats(floats)) => label_texts(&floats.all.clone().into()),
            Some(Kind::Integers(integers)) => integers.all.iter().map(i64::to_string).collect(),
            Some(Kind::Strings(strings)) => strings.all.iter().map(|own| text_of(own)).collect(),
            None => Vec::new(),
        }
    }
}

/// The values of a feature as one label.
pub fn label(texts: &[String]) -> String {
    if texts.is_empty() { UNLABELLED.into() } else { texts.join(",") }
}
