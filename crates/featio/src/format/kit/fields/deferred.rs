//! Writing a header of no fixed length, which states what is known only after the last record.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use crate::base::error::Result;
use crate::base::scratch::Scratch;
use crate::format::Setup;
use crate::source::Region;

/// An output whose body waits in a temporary file beside it.
pub struct Deferred {
    out: File,
    pub body: BufWriter<File>,
    scratch: Scratch,
}

impl Deferred {
    pub fn new(out: File, setup: &Setup) -> Result<Self> {
        let scratch = Scratch::private(setup.folder())?;
        let body = scratch.file().try_clone()?;
        Ok(Self { out, body: BufWriter::with_capacity(1 << 18, body), scratch })
    }

    /// Writes the header, and then the body as it is.
    pub fn finish(mut self, header: &str) -> Result<()> {
        self.out.write_all(header.as_bytes())?;
        self.body.rewind()?;
        io::copy(self.body.get_mut(), &mut self.out)?;
        Ok(())
    }

    /// Writes the header, and gives the output with the body, which is to follow in another order.
    pub fn rearrange(mut self, header: &str) -> Result<(File, Region)> {
        self.out.write_all(header.as_bytes())?;
        self.body.flush()?;
        let len = self.body.stream_position()?;
        Ok((self.out, Region::of_scratch(self.scratch, len)))
    }
}
