//! Reading and writing the fields of a header, and in the submodules those that lie further on.

pub mod deferred;
pub mod digits;
pub mod text;
pub mod window;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::format::Context;
use crate::source::{Reader, Region};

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

/// What follows the header that the user has asked to pass over.
pub fn after_skipped_bytes(reader: &mut Reader, context: &Context) -> Result<Region> {
    let all = reader.rest_with_progress(context.options)?;
    let skipped = context.options.skip_bytes;
    if skipped > all.len() {
        let cause = phrase!("[--skip-bytes {}] is more than its {} bytes", skipped, all.len());
        return Err(Error::corrupt(cause).at(Place::byte(all.len())));
    }
    Ok(all.slice(skipped, u64::MAX))
}

/// The descriptors of a format whose files do not state their type, so that its names do:
/// `PREFIX-f32`, `PREFIX-f32be` and so on. `$describe` gets the name, and as constants the type's
/// position in `Dtype::ALL` and whether the values are big-endian. The plain types are always
/// there, and others may follow as in `BF16 "bf16"`.
macro_rules! for_each_type {
    ($prefix:literal, $describe:ident $(, $variant:ident $name:literal)*) => {
        $crate::format::kit::fields::for_each_type!(@ $prefix, $describe, U8 "u8", I8 "i8",
            U16 "u16", I16 "i16", U32 "u32", I32 "i32", U64 "u64", I64 "i64",
            F16 "f16", F32 "f32", F64 "f64" $(, $variant $name)*)
    };
    (@ $prefix:literal, $describe:ident, $($variant:ident $name:literal),*) => {
        &[$(
            $describe::<{ Dtype::$variant as usize }, false>(concat!($prefix, "-", $name)),
            $describe::<{ Dtype::$variant as usize }, true>(concat!($prefix, "-", $name, "be")),
        )*]
    };
}
pub(crate) use for_each_type;

/// The little-endian number at `offset`.
pub fn le<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[offset..offset + size_of::<T>()])
}

/// Has the disk set aside a range that is about to be written, which is faster than page by page.
pub fn set_aside(file: &std::fs::File, offset: u64, len: usize) {
    #[cfg(target_os = "linux")]
    if len >= 512 << 10 {
        // A file system that cannot do it, or is full, has its say when the bytes are written.
        let _ =
            rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, offset, len as u64);
    }
    let _ = (file, offset, len);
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
impl AsRef<Limits> for Context<'_> {
    fn as_ref(&self) -> &Limits {
        &self.options.limits
    }
}
