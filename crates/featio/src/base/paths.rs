//! Taking apart the names of sources, whose folders are always parted by `/`.

/// The suffixes of compressed files.
const COMPRESSED: [&str; 9] =
    [".gz", ".bz2", ".xz", ".zst", ".zstd", ".lzma", ".lz4", ".z", ".zlib"];

/// A path without a final `.gz` or the like.
pub fn without_compression(path: &str) -> &str {
    let bytes = path.as_bytes();
    let Some(dot) = bytes.iter().rposition(|&byte| byte == b'.') else { return path };
    let is_suffix = COMPRESSED.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(&bytes[dot..]));
    if is_suffix { &path[..dot] } else { path }
}

/// A path's stem, with its folders, and its extension. A final `.gz` or the like counts as neither.
pub fn split_extension(path: &str) -> (&str, &str) {
    let path = without_compression(path);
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
