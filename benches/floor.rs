//! The least that reading files can cost: open, read and close on two threads, into one buffer.

use std::ffi::{CStr, c_char};
use std::fs::File;
use std::io::Read;

/// Reads files of `size` bytes each, whose paths are the lines of `paths`, end to end into `buffer`.
///
/// # Safety
/// `paths` is a C string, and `buffer` has room for all the files.
#[no_mangle]
pub unsafe extern "C" fn read_all(paths: *const c_char, size: usize, buffer: *mut u8) {
    let paths: Vec<&str> = CStr::from_ptr(paths).to_str().unwrap().lines().collect();
    let buffer = std::slice::from_raw_parts_mut(buffer, paths.len() * size);
    let half = paths.len().div_ceil(2);
    std::thread::scope(|scope| {
        for (paths, buffer) in paths.chunks(half).zip(buffer.chunks_mut(half * size)) {
            scope.spawn(move || {
                for (path, into) in paths.iter().zip(buffer.chunks_mut(size)) {
                    File::open(path).unwrap().read_exact(into).unwrap();
                }
            });
        }
    });
}
