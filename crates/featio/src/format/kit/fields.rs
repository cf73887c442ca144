//! Reading and writing the fields of a header.

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::source::Reader;

/// The next `len` bytes, which belong to the header.
pub fn header_bytes(reader: &mut Reader, len: u64, limits: impl AsRef<Limits>) -> Result<&[u8]> {
    let position = reader.position();
    let cut = |present: u64| match position + present {
        0 => Error::corrupt("the file is empty").at(Place::byte(0)),
        end => {
            Error::corrupt(format!("cut short in the header, which needs {} bytes", position + len))
                .at(Place::byte(end))
        }
    };
    if let Some(present) =
        reader.size().map(|size| size.saturating_sub(position)).filter(|&p| p < len)
    {
        return Err(cut(present));
    }
    limits.as_ref().check_header(len)?;
    let bytes = reader.peek(len as usize)?;
    if (bytes.len() as u64) < len { Err(cut(bytes.len() as u64)) } else { Ok(bytes) }
}

/// The little-endian number at `offset`.
pub fn le<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[offset..offset + size_of::<T>()])
}

/// Overwrites bytes that were written before their values were known.
pub fn patch(
    file: &mut (impl std::io::Write + std::io::Seek),
    offset: u64,
    bytes: &[u8],
) -> Result<()> {
    file.seek(std::io::SeekFrom::Start(offset))?;
    file.write_all(bytes)?;
    Ok(file.flush()?)
}

/// A size as the narrow integer of a header field.
pub fn field<T: TryFrom<usize>>(size: usize, what: &str) -> Result<T> {
    T::try_from(size).map_err(|_| {
        Error::unsupported(format!("{what} of {size} is too large for this format"))
            .with_hint("write npz")
    })
}

/// The fields of a header are checked against the limits, which a context and a bare copy both give.
impl AsRef<Limits> for crate::format::Context<'_> {
    fn as_ref(&self) -> &Limits {
        &self.options.limits
    }
}
