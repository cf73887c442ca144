//! Bytes that come from elsewhere than a local file, a range at a time.

use std::io;
use std::sync::Mutex;

use bytes::Bytes;

use crate::base::error::Result;
use crate::base::parallel::lock;

/// Bytes that can be read at any offset, such as those of an object in a cloud store.
pub trait ByteRanges: Send + Sync {
    /// How many bytes there are.
    fn size(&self) -> u64;

    /// Fills `into` with the bytes from `offset` on. Any thread may call this, and never for bytes
    /// beyond the size.
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()>;
}

/// A request that starts within this many bytes after the last one lies close to it.
const CLOSE: u64 = 4 << 10;
const MOST_AHEAD: u64 = 1 << 20;

/// Merges requests that lie close, since each may be a round trip over a network.
///
/// A parser asks for one header after the other, and cannot say which it will want next. So each
/// request that follows closely on the last fetches twice as much beyond its end, and one that lies
/// elsewhere fetches only what it needs.
pub struct Merging {
    source: Box<dyn ByteRanges>,
    last: Mutex<Fetched>,
}

#[derive(Clone, Default)]
struct Fetched {
    start: u64,
    bytes: Bytes,
    /// How many of them nobody had asked for.
    ahead: u64,
}

impl Merging {
    pub fn new(source: Box<dyn ByteRanges>) -> Self {
        Self { source, last: Mutex::default() }
    }

    pub fn read_at(&self, mut offset: u64, mut into: &mut [u8]) -> Result<()> {
        let last = lock(&self.last).clone();
        let end = last.start + last.bytes.len() as u64;
        let is_close = (last.start..end + CLOSE).contains(&offset) && end > 0;
        if (last.start..end).contains(&offset) {
            let known = &last.bytes[(offset - last.start) as usize..];
            let count = known.len().min(into.len());
            into.split_off_mut(..count).unwrap_or_default().copy_from_slice(&known[..count]);
            offset += count as u64;
        }
        let len = into.len() as u64;
        if len == 0 {
            return Ok(());
        } else if len > MOST_AHEAD / 4 {
            return Ok(self.source.read_at(offset, into)?);
        }
        let ahead = if is_close { (2 * last.ahead).clamp(CLOSE, MOST_AHEAD) } else { 0 };
        let mut bytes = vec![0; (len + ahead).min(self.source.size() - offset) as usize];
        self.source.read_at(offset, &mut bytes)?;
        into.copy_from_slice(&bytes[..into.len()]);
        *lock(&self.last) = Fetched { start: offset, bytes: bytes.into(), ahead };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// Each byte is its offset, and the length of each request is noted.
    struct Counting(Arc<Mutex<Vec<usize>>>);

    impl ByteRanges for Counting {
        fn size(&self) -> u64 {
            1 << 20
        }

        fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
            lock(&self.0).push(into.len());
            into.iter_mut().zip(offset..).for_each(|(byte, at)| *byte = at as u8);
            Ok(())
        }
    }

    fn requests_for(offsets: impl Iterator<Item = u64>) -> Vec<usize> {
        let requests = Arc::default();
        let merging = Merging::new(Box::new(Counting(Arc::clone(&requests))));
        for offset in offsets {
            let mut bytes = [0; 10];
            merging.read_at(offset, &mut bytes).unwrap();
            assert!(bytes.iter().zip(offset..).all(|(&byte, at)| byte == at as u8));
        }
        lock(&requests).clone()
    }

    #[test]
    fn requests_that_lie_close_are_merged() {
        assert!(requests_for((0..1_000_000).step_by(99)).len() <= 10);
    }

    #[test]
    fn requests_that_lie_far_apart_fetch_only_their_own_bytes() {
        assert_eq!(requests_for([500_000, 7, 900_000, 20_000].into_iter()), [10; 4]);
    }
}
