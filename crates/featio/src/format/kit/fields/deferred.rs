//! Writing a header of no fixed length, which states what is known only after the last record.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::temporary::Temporary;
use crate::format::Setup;
use crate::source::{Disk, Region};

/// An output whose body waits in a temporary file beside it.
pub struct Deferred {
    out: File,
    pub body: BufWriter<File>,
    temporary: Temporary,
}

impl Deferred {
    pub fn new(out: File, setup: &Setup) -> Result<Self> {
        let (temporary, body) = Temporary::spool(setup.path.parent())?;
        Ok(Self { out, body: BufWriter::with_capacity(1 << 18, body), temporary })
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
        let body = Region::open(&Arc::new(Disk::Spooled(self.temporary)), len)?;
        Ok((self.out, body))
    }
}
