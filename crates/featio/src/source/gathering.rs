//! Reading many small parts of a file with one system call.
//!
//! The file is mapped, but only the kernel touches the map. So a file that has shrunk makes the call
//! fail, where a program's own access would raise a signal.
#![allow(unsafe_code)]

use std::fs::File;

/// A whole file in the address space. Its pages are those of the system's cache.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Mapped {
    address: usize,
    len: usize,
}

#[cfg(target_os = "linux")]
impl Mapped {
    pub fn of(file: &File, len: u64) -> Option<Self> {
        use std::os::fd::AsRawFd;
        let (len, anywhere) = (usize::try_from(len).ok()?, std::ptr::null_mut());
        // SAFETY: a new map replaces no memory, and the advice changes none.
        unsafe {
            let map =
                libc::mmap(anywhere, len, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0);
            // Without the advice, each page that is not in the cache would fetch its neighbours too.
            (map != libc::MAP_FAILED).then(|| {
                libc::madvise(map, len, libc::MADV_RANDOM);
                Self { address: map as usize, len }
            })
        }
    }

    /// Fills `into` with the `size` bytes at each of `starts`, and says whether that has worked.
    pub fn gather(&self, starts: &[u64], size: usize, into: &mut [u8]) -> bool {
        let part = |address: usize, iov_len| libc::iovec { iov_base: address as *mut _, iov_len };
        let most = libc::UIO_MAXIOV as usize;
        let are_within =
            starts.iter().all(|&start| start.saturating_add(size as u64) <= self.len as u64);
        are_within
            && starts.chunks(most).zip(into.chunks_mut(most * size)).all(|(starts, into)| {
                let from = Vec::from_iter(
                    starts.iter().map(|&start| part(self.address + start as usize, size)),
                );
                let to = part(into.as_mut_ptr() as usize, into.len());
                // SAFETY: the kernel reads the map, and writes nothing but `into` of this process.
                let copied = unsafe {
                    libc::process_vm_writev(
                        libc::getpid(),
                        from.as_ptr(),
                        from.len() as _,
                        &to,
                        1,
                        0,
                    )
                };
                copied == into.len() as isize
            })
    }
}

#[cfg(target_os = "linux")]
impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: the map is this value's own, and nothing refers into it.
        unsafe { libc::munmap(self.address as *mut _, self.len) };
    }
}

#[cfg(not(target_os = "linux"))]
impl Mapped {
    pub fn of(_: &File, _: u64) -> Option<Self> {
        None
    }

    pub fn gather(&self, _: &[u64], _: usize, _: &mut [u8]) -> bool {
        false
    }
}
