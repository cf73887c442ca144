//! Taking apart the names of sources, whose folders are always parted by `/`.

/// A path's stem, with its folders, and its extension. A final `.gz` counts as neither.
pub fn split_extension(path: &str) -> (&str, &str) {
    let gzipped = path
        .len()
        .checked_sub(3)
        .filter(|&at| path.get(at..).is_some_and(|ending| ending.eq_ignore_ascii_case(".gz")));
    let path = &path[..gzipped.unwrap_or(path.len())];
    let bytes = path.as_bytes();
    match bytes.iter().rposition(|byte| b"./".contains(byte)) {
        Some(dot @ 1..) if bytes[dot] == b'.' && bytes[dot - 1] != b'/' => {
            (&path[..dot], &path[dot + 1..])
        }
        _ => (path, ""),
    }
}

/// The last part of a path.
pub fn base_name(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
}
