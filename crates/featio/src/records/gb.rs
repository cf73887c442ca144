//! CASIA label codes: up to four bytes, held in MPF's order as a little-endian `u32`.

use encoding_rs::GBK;

/// The label of a sample whose code is all `FF`.
pub const UNLABELLED: &str = "\u{fffd}";

pub fn from_bytes(bytes: &[u8]) -> u32 {
    match *bytes {
        [first, second] => u16::from_le_bytes([first, second]).into(),
        _ => bytes.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte)),
    }
}

/// The number that code tables print: `0xB6F3` for 扼, `0x21` for `!`.
pub fn value(code: u32) -> u32 {
    if let 0x100..=0xffff = code
        && code & 0xff != 0
    {
        return (code as u16).swap_bytes().into();
    }
    let bytes = code.to_le_bytes().into_iter().filter(|&byte| byte != 0);
    bytes.fold(0, |value, byte| value << 8 | u32::from(byte))
}

/// The label, unless the code is not GBK.
pub fn decode(code: u32) -> Option<String> {
    let bytes = value(code).to_be_bytes();
    let bytes = &bytes[value(code).leading_zeros() as usize / 8..];
    match bytes {
        [] => None,
        _ if bytes.iter().all(|&byte| byte == 0xff) => Some(UNLABELLED.into()),
        _ => GBK.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into),
    }
}

/// The first `len` bytes of a code, in the file's order.
pub fn hex(code: u32, len: usize) -> String {
    let digits: String = code.to_le_bytes()[..len].iter().map(|b| format!("{b:02X}")).collect();
    format!("0x{digits}")
}

/// The label, or the code in hex so that different bad codes stay different.
pub fn text(code: u32) -> String {
    decode(code).unwrap_or_else(|| hex(code, if code > 0xffff { 4 } else { 2 }))
}

/// The code that [`text`] turns into `label`.
pub fn encode(label: &str) -> Option<u32> {
    if label == UNLABELLED {
        return Some(0xffff);
    }
    if let Some(digits) = label.strip_prefix("0x").filter(|digits| matches!(digits.len(), 4 | 8)) {
        let number = u32::from_str_radix(digits, 16).ok()?;
        return Some(from_bytes(&number.to_be_bytes()[4 - digits.len() / 2..]));
    }
    let (bytes, ..) = GBK.encode(label);
    let code = (bytes.len() <= 4).then(|| from_bytes(&bytes))?;
    (text(code) == label).then_some(code)
}

/// The 3,755 characters of GB2312's first level, in code order.
pub fn level_one() -> Vec<String> {
    let codes = (0xb0..=0xd7).flat_map(|row| (0xa1..=0xfe).map(move |cell| [row, cell]));
    codes.filter(|code| *code <= [0xd7, 0xf9]).map(|code| text(from_bytes(&code))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_decode_as_gbk_and_encode_back() {
        let cases: [(&[u8], &str); 5] = [
            (b"\xb6\xf3", "扼"),
            (b"!\0", "!"),
            (b"\x86\xaa", "啰"),
            (b"\xff\xff", UNLABELLED),
            (b"\x81\x20", "0x8120"),
        ];
        for (bytes, label) in cases {
            assert_eq!(text(from_bytes(bytes)), label);
            assert_eq!(encode(label), Some(from_bytes(bytes)));
        }
        assert_eq!(encode("😀"), None);
    }

    #[test]
    fn level_one_runs_from_a_to_zuo() {
        let classes = level_one();
        assert_eq!((classes.len(), &*classes[0], &*classes[3754]), (3755, "啊", "座"));
    }
}
