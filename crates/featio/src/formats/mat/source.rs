//! Where a matrix lies: plainly in the file, or in a zlib stream.

use std::io::{self, BufRead, BufReader, Read};

use super::elements::{ByteOrder, Elements, MATRIX, Tag, cut_short, expect_padding};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::format::kit::foreign::{MOST_INFLATION, foreign};
use crate::source::inflate::{Inflater, Wrapper};
use crate::source::{Reader, Region};

/// The bytes of compressed data that are read at once.
const INPUT_BUFFER: u64 = 256 << 10;

#[derive(Clone)]
pub enum Source {
    /// The payload of a matrix element.
    Plain(Region),
    /// The payload of a compressed element, which inflates to one matrix element.
    Compressed(Region),
}

impl Source {
    /// The elements within the matrix.
    pub fn elements(&self, order: ByteOrder, limits: Limits) -> Result<Elements> {
        let region = match self {
            Self::Plain(region) => {
                return Ok(Elements { reader: region.clone().into(), order, limits });
            }
            Self::Compressed(region) => region,
        };
        let input =
            BufReader::with_capacity(region.len().min(INPUT_BUFFER) as usize, region.reader());
        let reader = Reader::stream(
            Box::new(Inflating(Inflater::new(Wrapper::Zlib, input), region.clone())),
            None,
        );
        let mut elements = Elements { reader, order, limits };
        if elements.tag()?.kind != MATRIX {
            return Err(Error::corrupt("the compressed data is no matrix"));
        }
        Ok(elements)
    }

    /// The payload of the tag that was just read, as the last thing that is wanted of the matrix.
    pub fn last_payload(&self, mut elements: Elements, tag: Tag) -> Result<Reader> {
        let Self::Compressed(region) = self else {
            let payload = elements.payload(tag)?;
            return elements.finish().map(|()| payload.into());
        };
        let most = region.len() * MOST_INFLATION as u64;
        if tag.len as u64 > most {
            return Err(cut_short(tag.len, most));
        }
        let payload = LastPayload { stream: elements.reader.into_stream(), left: tag.len };
        Ok(Reader::stream(Box::new(payload), Some(tag.len as u64)))
    }
}

/// A zlib stream that must fill its element. Its complaints are about the data, and not the system's.
struct Inflating<R>(Inflater<R>, Region);

/// Some writers flush their stream and never end it. The tags still tell whether all values are there.
fn ends_on_a_flush(stream: &Region) -> bool {
    stream
        .slice(stream.len().saturating_sub(4), 4)
        .read()
        .is_ok_and(|end| end[..] == *b"\0\0\xff\xff")
}

impl<R: BufRead> Read for Inflating<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = match self.0.read(into) {
            Err(error)
                if error.kind() == io::ErrorKind::UnexpectedEof && ends_on_a_flush(&self.1) =>
            {
                0
            }
            read => read.map_err(|error| io::Error::other(foreign(error)))?,
        };
        if count == 0 && !into.is_empty() {
            expect_padding(self.0.get_mut()).map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

/// The start of a stream. With its last bytes the rest is read too, which verifies the checksum.
struct LastPayload<R> {
    stream: R,
    left: usize,
}

impl<R: Read> Read for LastPayload<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(into.len());
        let count = self.stream.read(&mut into[..wanted])?;
        if count == 0 && wanted > 0 {
            let cause = format!("cut short: the compressed values lack {} bytes", self.left);
            return Err(io::Error::other(Error::corrupt(cause)));
        }
        self.left -= count;
        if self.left == 0 {
            expect_padding(&mut self.stream).map_err(io::Error::other)?;
        }
        Ok(count)
    }
}
