//! Advice to the kernel about the memory of large results. Advice that it ignores does no harm.
#![allow(unsafe_code)]

use std::ops::Range;

use super::values::{Values, with_vec};

pub const HUGE_PAGE: usize = 2 << 20;

enum Advice {
    HugePages,
    Populate,
}

#[cfg(target_os = "linux")]
fn advise(addresses: Range<usize>, advice: Advice) {
    let advice = match advice {
        Advice::HugePages => libc::MADV_HUGEPAGE,
        Advice::Populate => libc::MADV_POPULATE_WRITE,
    };
    // SAFETY: `sysconf` only reads a constant, and neither advice changes what memory holds.
    unsafe {
        let start = addresses.start & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
        libc::madvise(start as *mut libc::c_void, addresses.end - start, advice);
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_: Range<usize>, _: Advice) {}

/// Huge pages make the first write to a large array several times cheaper.
pub fn ask_for_huge_pages(values: &Values) {
    with_vec!(values, vec => ask_for_huge_pages_of(vec));
}

/// The same for all the room that any list has.
pub fn ask_for_huge_pages_of<T>(list: &Vec<T>) {
    let (address, bytes) = (list.as_ptr() as usize, list.capacity() * size_of::<T>());
    if bytes >= 2 * HUGE_PAGE {
        advise(address..address + bytes, Advice::HugePages);
    }
}

/// Asks for the cache line at any address, so that a write to it need not wait.
#[inline]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and any address will do.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}

/// Has the pages at these addresses made ready now, instead of at the first write to each.
pub fn populate(addresses: Range<usize>) {
    advise(addresses, Advice::Populate);
}
