//! The dictionaries of a file or stream, each decoded when a batch first needs it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray};
use arrow_ipc::DictionaryBatch;
use arrow_schema::{DataType, Field};
use arrow_select::concat::concat;

use super::super::lists::item_of;
use super::arrays::{ArrayReader, VIEW, dictionary_id};
use super::message::Message;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::parallel::lock;
use crate::format::kit::foreign::foreign;

/// The most that is unpacked in memory before its size has been charged.
const MOST_HELD: usize = 32 << 20;

/// A dictionary until a stream replaces it. Its later messages only add entries, so all its batches
/// can share the whole, which is then put together once.
struct Edition {
    first_batch: usize,
    messages: Vec<Message>,
}

#[derive(Default)]
pub struct Dictionaries {
    editions: HashMap<i64, Vec<Edition>>,
    /// For each id, the position and the entries of the edition that was last needed.
    decoded: Mutex<HashMap<i64, (usize, ArrayRef)>>,
}

impl Dictionaries {
    /// `batches` is the number of those before the message.
    pub fn add(&mut self, header: DictionaryBatch, message: Message, batches: usize) -> Result<()> {
        let editions = self.editions.entry(header.id()).or_default();
        if header.isDelta() {
            editions.last_mut().ok_or_else(|| message.damaged())?.messages.push(message);
        } else {
            editions.push(Edition { first_batch: batches, messages: vec![message] });
        }
        Ok(())
    }

    /// The dictionaries that some fields of a batch use, by id.
    pub fn of_batch<'a>(
        &self,
        batch: usize,
        fields: impl Iterator<Item = &'a Field>,
        limits: &Limits,
    ) -> Result<HashMap<i64, ArrayRef>> {
        let mut found = HashMap::new();
        let mut fields: Vec<&Field> = fields.collect();
        while let Some(field) = fields.pop() {
            match (field.data_type(), dictionary_id(field)) {
                (DataType::Dictionary(_, entries), Some(id)) => {
                    found.extend(self.entries(id, batch, entries, limits)?.map(|own| (id, own)));
                }
                (DataType::Struct(members), _) => fields.extend(members.iter().map(|own| &**own)),
                (other, _) => fields.extend(item_of(other)),
            }
        }
        Ok(found)
    }

    /// The entries of every dictionary that a field has had.
    pub fn editions_of(&self, field: &Field, limits: &Limits) -> Result<Vec<ArrayRef>> {
        let DataType::Dictionary(_, entries) = field.data_type() else { return Ok(Vec::new()) };
        let editions = dictionary_id(field).and_then(|id| self.editions.get(&id));
        let mut budget = MemoryBudget::new(*limits);
        let decode = |edition: &Edition| {
            let decoded = edition.decode(entries, limits)?;
            budget.charge(decoded.get_array_memory_size()).map(|()| decoded)
        };
        editions.into_iter().flatten().map(decode).collect()
    }

    /// A column in which every value is missing may have no dictionary.
    fn entries(
        &self,
        id: i64,
        batch: usize,
        data_type: &DataType,
        limits: &Limits,
    ) -> Result<Option<ArrayRef>> {
        let editions = self.editions.get(&id).map_or(&[][..], Vec::as_slice);
        let begun = editions.partition_point(|edition| edition.first_batch <= batch);
        let Some(position) = begun.checked_sub(1) else { return Ok(None) };
        let mut decoded = lock(&self.decoded);
        if let Some((_, entries)) = decoded.get(&id).filter(|(known, _)| *known == position) {
            return Ok(Some(entries.clone()));
        }
        let entries = editions[position].decode(data_type, limits)?;
        decoded.insert(id, (position, entries.clone()));
        Ok(Some(entries))
    }
}

impl Edition {
    fn decode(&self, data_type: &DataType, limits: &Limits) -> Result<ArrayRef> {
        let fields = [Arc::new(Field::new("", data_type.clone(), true))];
        let mut parts = Vec::new();
        let mut bytes = 0;
        for message in &self.messages {
            let body = message.body()?.select(&fields, &[0])?.opened(0, MOST_HELD)?;
            let reader = ArrayReader { body: &body, dictionaries: &HashMap::new(), limits };
            let part = reader.arrays(&fields, &(0..body.nodes[0].length() as usize))?.remove(0);
            bytes += part.to_data().get_slice_memory_size().map_err(foreign)? as u64;
            limits.check_memory(bytes)?;
            parts.push(part);
        }
        let count = parts.iter().map(|part| part.len()).fold(0, usize::saturating_add);
        require_room(count.saturating_mul(VIEW).saturating_add(bytes as usize))?;
        let entries = concat(&parts.iter().map(|part| &**part).collect::<Vec<&dyn Array>>());
        let entries = entries.map_err(foreign)?;
        // Looking a view up copies 16 bytes, however long its string is.
        Ok(match entries.as_binary_opt::<i64>() {
            Some(strings) => Arc::new(BinaryViewArray::from(strings)),
            None => entries,
        })
    }
}
