//! The examples of a file. A stream is copied only if it must be read more than once.

use std::sync::{Mutex, OnceLock};

use bytes::Bytes;

use super::example::Example;
use super::{PREFIX, size, unwrap};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::parallel::lock;
use crate::format::Context;
use crate::source::{Reader, Region};

pub struct Examples {
    pub options: ReadOptions,
    pub names: NameDecoder,
    /// The file, until it is read for the last time or has become `region`.
    stream: Mutex<Option<Reader>>,
    region: OnceLock<Result<Region>>,
}

impl Examples {
    pub fn new(reader: &mut Reader, context: &Context) -> Self {
        let is_stream = reader.is_stream();
        Self {
            options: context.options.clone(),
            names: context.names.clone(),
            region: if is_stream { OnceLock::new() } else { reader.rest().into() },
            stream: Mutex::new(is_stream.then(|| std::mem::take(reader))),
        }
    }

    fn region(&self) -> Result<Region> {
        let copy = || match lock(&self.stream).take() {
            Some(mut stream) => stream.rest_with_progress(&self.options),
            None => Err(Error::unsupported("it comes from a stream, which can be read only once")),
        };
        self.region.get_or_init(copy).clone()
    }

    /// The file from its start, for the pass after which no other follows.
    pub fn for_last_pass(&self) -> Result<Reader> {
        let stream = lock(&self.stream).take();
        stream.map_or_else(|| self.region().map(Into::into), Ok)
    }

    /// The example `offset` bytes on and its size, unless the file ends there.
    pub fn peek(
        &self,
        reader: &mut Reader,
        offset: usize,
        record: u64,
    ) -> Result<Option<(Example, usize)>> {
        let place = Place::record_at(record, reader.position() + offset as u64);
        let damaged = |cause: String| Error::corrupt(cause).at(place);
        let size = match reader.peek_at(offset, PREFIX)? {
            [] => return Ok(None),
            prefix if prefix.len() < PREFIX => Err("cut short in the record's header".into()),
            prefix => size(prefix),
        };
        let size = size.map_err(damaged)?;
        self.options.limits.check_record(size as u64).map_err(|error| error.at(place))?;
        let bytes = reader.peek_at(offset, size)?;
        if bytes.len() < size {
            return Err(damaged(format!("cut short: the record needs {size} bytes")));
        } else if size > 1 << 20 {
            require_room(size)?;
        }
        let example = unwrap(Bytes::copy_from_slice(bytes), &self.names);
        Ok(Some((example.map_err(|error| error.at(place))?, size)))
    }

    /// Hands the first examples to `look` until that finds something. The stream is not used up.
    pub fn find_at_top<T>(
        &self,
        mut look: impl FnMut(Example) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut search = |reader: &mut Reader| {
            let (mut offset, mut record) = (0, 0);
            while let Some((example, size)) = self.peek(reader, offset, record)? {
                let place = Place::record_at(record, offset as u64);
                if let Some(found) = look(example).map_err(|error| error.at(place))? {
                    return Ok(Some(found));
                }
                (offset, record) = (offset + size, record + 1);
                self.options.limits.check_header(offset as u64)?;
            }
            Ok(None)
        };
        if let Some(stream) = &mut *lock(&self.stream) {
            return search(stream);
        }
        search(&mut self.region()?.into())
    }

    /// One pass over all examples, on this thread.
    pub fn for_each(&self, mut user: impl FnMut(Example) -> Result<()>) -> Result<()> {
        // As a stream it is read in blocks, however small the records are.
        let mut reader = Reader::stream(Reader::from(self.region()?).into_stream(), None);
        let mut record = 0;
        while let Some((example, size)) = self.peek(&mut reader, 0, record)? {
            self.options.report(0, 0)?;
            let place = Place::record_at(record, reader.position());
            user(example.sorted()).map_err(|error| error.at(place))?;
            reader.take(size)?;
            record += 1;
        }
        Ok(())
    }
}
