//! Turning the bytes of a name or a label into text.
//!
//! Names are identities: two members, keys or labels that differ must stay different. So a byte that
//! cannot be decoded is written as an escape, and never as a replacement character.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs::{Encoding, UTF_8};

use super::error::{Error, Result, Warning};
use super::options::ReadOptions;

/// Bytes as UTF-8, with each byte that is not UTF-8 spelt like `\xb0`.
///
/// This is for messages, and for names that their format defines to be UTF-8. Other names go
/// through a [`NameDecoder`].
pub fn escaped(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(text, "\\x{byte:02x}").expect("a string takes any text");
        }
    }
    text.into()
}

/// Common names of encodings in Python and on Windows, with those of the web, which the crate knows.
const PYTHON_NAMES: &[(&str, &str)] = &[
    ("latin-1", "latin1"),
    ("utf-8-sig", "utf-8"),
    ("utf-16-le", "utf-16le"),
    ("utf-16-be", "utf-16be"),
    ("cp932", "shift-jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
];

impl ReadOptions {
    /// What the option `encoding` names.
    pub(crate) fn named_encoding(&self) -> Result<Option<&'static Encoding>> {
        let find = |name: &String| {
            let plain = name.to_lowercase().replace('_', "-");
            let label =
                PYTHON_NAMES.iter().find(|(own, _)| *own == plain).map_or(&*plain, |own| own.1);
            let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
            known(label).ok_or_else(|| {
                Error::option(format!("unknown encoding \"{name}\""))
                    .with_hint("name one such as utf-8, gbk, big5, shift_jis, euc-kr or latin1")
            })
        };
        self.encoding.as_ref().map(find).transpose()
    }
}

/// Decodes the names and labels of a file that does not state their encoding, and remembers whether
/// any needed escapes. Clones share that memory, so any thread may decode.
#[derive(Clone)]
pub struct NameDecoder {
    encoding: &'static Encoding,
    has_escaped: Arc<AtomicBool>,
}

impl Default for NameDecoder {
    fn default() -> Self {
        Self { encoding: UTF_8, has_escaped: Arc::default() }
    }
}

impl NameDecoder {
    /// Decodes by the option `encoding`, which was checked when the inputs were listed.
    pub fn new(options: &ReadOptions) -> Self {
        // UTF-16 can be the encoding of a whole text, but not of the names between other bytes.
        let named = options.named_encoding().ok().flatten().map(Encoding::output_encoding);
        Self { encoding: named.unwrap_or(UTF_8), ..Self::default() }
    }

    /// The same decoder for bytes that are meant to be UTF-8, whatever the options say.
    #[must_use]
    pub fn for_utf8(&self) -> Self {
        Self { encoding: UTF_8, ..self.clone() }
    }

    /// The text of a name, if all of its bytes can be decoded.
    pub fn exactly<'a>(&self, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
        self.encoding.decode_without_bom_handling_and_without_replacement(bytes)
    }

    /// The text of a name, with escapes if it needs them.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        self.exactly(bytes).unwrap_or_else(|| {
            self.has_escaped.store(true, Ordering::Relaxed);
            escaped(bytes)
        })
    }

    /// What to tell the user, once a name has needed escapes.
    pub fn warning(&self) -> Option<Warning> {
        self.has_escaped.load(Ordering::Relaxed).then(|| {
            Warning::new(
                "escaped-names",
                phrase!(
                    "some names or labels are not {}, so their bytes are spelt like \\xb0; \
                 name their encoding, as in [--encoding gbk]",
                    self.encoding.name()
                ),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_not_utf8_are_escaped_as_python_does() {
        // b"caf\xe9 \xe4\xb8\x80".decode("utf-8", "backslashreplace")
        assert_eq!(escaped(b"caf\xe9 \xe4\xb8\x80"), "caf\\xe9 一");
    }

    #[test]
    fn the_warning_comes_only_after_an_escape() {
        let names = NameDecoder::default();
        assert_eq!(names.decode("二".as_bytes()), "二");
        assert!(names.warning().is_none());
        assert_eq!(names.clone().decode(b"\xb6\xfe"), "\\xb6\\xfe");
        assert!(names.warning().unwrap().message.contains("--encoding"));
    }

    #[test]
    fn the_option_names_the_encoding() {
        let decoder = |name: &str| NameDecoder::new(&ReadOptions::new().encoding(name));
        assert_eq!(decoder("GBK").decode(b"\xb6\xfe"), "二");
        assert_eq!(decoder("cp936").decode(b"\xb6\xfe"), "二");
        assert_eq!(decoder("Shift_JIS").decode(b"\x93\xf1"), "二");
        assert_eq!(decoder("latin-1").decode(b"caf\xe9"), "café");
        assert_eq!(decoder("utf-16").decode(b"ab"), "ab");
        assert!(ReadOptions::new().encoding("klingon").named_encoding().is_err());
    }
}
