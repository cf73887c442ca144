//! An `.npy` file to which `np.save` was called several times, so that whole files lie end to end.
//! The arrays are called `0`, `1` and so on, and are stacked if they are alike, unless a key picks some.

use std::sync::Arc;

use super::Description;
use super::npy::{MAGIC, NpyHeader};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::wording::counted;
use crate::format::Context;
use crate::format::kit::container::{Container, Item, NameList};
use crate::source::{Reader, Region};

struct Several {
    names: NameList,
    arrays: Vec<(Description, Region)>,
    limits: Limits,
    decoder: NameDecoder,
}

impl Container for Several {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let (description, values) = &self.arrays[self.names.position(name)];
        description.item(values.clone().into(), &self.limits, &self.decoder)
    }

    fn default_key(&self) -> Result<Option<String>> {
        let kind = |(own, _): &(Description, _)| {
            (own.value_type.kind, own.value_type.size, own.shape.get(1..).map(<[_]>::to_vec))
        };
        let first = kind(&self.arrays[0]);
        Ok(self.arrays.iter().all(|array| kind(array) == first).then(|| "*".into()))
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    let limits = context.options.limits;
    let mut file = Reader::from(reader.rest_with_progress(context.options)?);
    let mut budget = MemoryBudget::new(limits);
    let mut arrays = Vec::new();
    while arrays.is_empty() || !file.at_end()? {
        context.options.report(0, 0)?;
        let (name, start) = (arrays.len().to_string(), Place::byte(file.position()));
        if !arrays.is_empty() && !MAGIC.starts_with(file.peek(MAGIC.len())?) {
            let extra = counted(file.rest()?.len(), "byte");
            return Err(Error::corrupt(format!("{extra} too many: no array starts here")).at(start));
        }
        let header = NpyHeader::read(&mut file, &limits).map_err(|error| error.within(&name))?;
        if header.description.value_type.kind == 'O' {
            let cause = "it holds pickled objects, which hide where the next array starts";
            return Err(Error::unsupported(cause)
                .within(&name)
                .at(start)
                .with_hint("save the arrays with np.savez"));
        }
        let values = file.take(header.value_bytes() as usize)?;
        if values.len() < header.value_bytes() {
            let cause = format!("cut short: the values need {} bytes", header.value_bytes());
            return Err(Error::corrupt(cause).within(&name).at(Place::byte(file.position())));
        }
        budget.charge(2 * size_of::<(Description, Region)>() + 128)?;
        arrays.push((header.description, values));
    }
    let names = (0..arrays.len()).map(|index| index.to_string()).collect();
    Ok(Arc::new(Several { names, arrays, limits, decoder: context.names.clone() }))
}
