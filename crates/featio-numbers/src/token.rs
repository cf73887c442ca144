//! The grammar of a number: a token is cut into its parts, and nothing is rounded yet.

/// Exponents saturate here: beyond the length of any token, and far from overflowing an `i64`.
const EXPONENT_LIMIT: i64 = 1 << 56;

/// A token without its sign.
pub(crate) enum Magnitude<'a> {
    Decimal(Decimal<'a>),
    Binary(Binary),
    Infinity,
    NaN,
}

/// `whole.fraction` × 10^`exponent`.
pub(crate) struct Decimal<'a> {
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i64,
    /// All the digits as one integer, if there are at most 19.
    pub short: Option<u64>,
    /// Written without point or exponent.
    pub bare: bool,
    /// The number's text, if it has the common syntax: a `.` for a point, an `e` for an exponent.
    pub common: Option<&'a [u8]>,
}

/// `mantissa` × 2^`exponent`, and less than one unit more if `sticky`.
#[derive(Clone, Copy)]
pub(crate) struct Binary {
    pub mantissa: u64,
    pub exponent: i64,
    pub sticky: bool,
}

impl Decimal<'_> {
    /// The digits without leading and trailing zeros, their count, and the power of ten of the
    /// last.
    pub(crate) fn significant(&self) -> (impl Iterator<Item = u8>, usize, i64) {
        let digits = self.whole.iter().chain(self.fraction).copied();
        let leading = digits.clone().take_while(|&d| d == b'0').count();
        let trailing = digits.clone().rev().take_while(|&d| d == b'0').count();
        let count = (self.whole.len() + self.fraction.len()).saturating_sub(leading + trailing);
        let power = self.exponent - self.fraction.len() as i64 + trailing as i64;
        (digits.skip(leading).take(count), count, power)
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.whole.iter().chain(self.fraction).all(|&d| d == b'0')
    }
}

/// Whether the token is negative, and the rest of it; `None` if it is not a number.
#[inline(always)]
pub(crate) fn split(token: &[u8], point: u8) -> Option<(bool, Magnitude<'_>)> {
    let (negative, text) = sign(token);
    let magnitude = match decimal(text, point) {
        Some(decimal) => Magnitude::Decimal(decimal),
        None => unusual(text, point)?,
    };
    Some((negative, magnitude))
}

#[inline(always)]
fn sign(text: &[u8]) -> (bool, &[u8]) {
    let first = text.first().copied().unwrap_or(0);
    let signed = (first == b'-') | (first == b'+');
    (first == b'-', &text[usize::from(signed)..])
}

/// Cuts off the leading digits, and appends them to `value`, which may wrap.
#[inline(always)]
fn digits<'a>(text: &'a [u8], value: &mut u64) -> (&'a [u8], &'a [u8]) {
    const POWERS: [u64; 9] =
        [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    const BYTES: u64 = 0x0101_0101_0101_0101;
    let mut count = 0;
    while let Some(&word) = text[count..].first_chunk() {
        let word = u64::from_le_bytes(word) ^ (0x30 * BYTES);
        let others = (word | word.wrapping_add(0x76 * BYTES)) & (0x80 * BYTES);
        let run = others.trailing_zeros() / 8;
        let digits = word.unbounded_shl(64 - 8 * run);
        let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        let eight = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        *value = value.wrapping_mul(POWERS[run as usize]).wrapping_add(eight);
        count += run as usize;
        if run < 8 {
            return text.split_at(count);
        }
    }
    while let Some(digit @ 0..=9) = text.get(count).map(|b| b.wrapping_sub(b'0')) {
        *value = value.wrapping_mul(10).wrapping_add(digit.into());
        count += 1;
    }
    text.split_at(count)
}

/// The digits and point that `text` starts with, and the rest of it.
#[inline(always)]
fn mantissa(text: &[u8], point: u8) -> Option<(Decimal<'_>, &[u8])> {
    let mut value = 0;
    let (whole, rest) = digits(text, &mut value);
    let (bare, (fraction, rest)) = match rest {
        [first, rest @ ..] if *first == point => (false, digits(rest, &mut value)),
        _ => (true, (&[][..], rest)),
    };
    let count = whole.len() + fraction.len();
    let short = (count <= 19).then_some(value);
    let number = Decimal { whole, fraction, exponent: 0, short, bare, common: None };
    (count > 0).then_some((number, rest))
}

#[inline(always)]
fn decimal(text: &[u8], point: u8) -> Option<Decimal<'_>> {
    let (mut number, rest) = mantissa(text, point)?;
    let (power, common) = match rest {
        [] => (None, true),
        [b'f' | b'F' | b'd' | b'D'] => (None, false),
        [b'e' | b'E', tail @ .., b'f' | b'F' | b'd' | b'D'] => (Some(tail), false),
        [b'e' | b'E', tail @ ..] => (Some(tail), true),
        [b'd' | b'D', tail @ ..] => (Some(tail), false),
        // Fortran drops the letter to fit three digits, but never the point: `555-123` is no
        // number.
        [b'+' | b'-', _, _, _] if !number.bare => (Some(rest), false),
        _ => return None,
    };
    if let Some(power) = power {
        (number.exponent, number.bare) = (exponent(power)?, false);
    }
    number.common = (common && point == b'.').then_some(text);
    Some(number)
}

/// The decimal that `text` starts with, if any: whether it is negative, its parts, and its length.
///
/// This saves a search for the token's end. The caller must check that a delimiter follows.
#[inline(always)]
pub(crate) fn split_prefix(text: &[u8], point: u8) -> Option<(bool, Decimal<'_>, usize)> {
    let (negative, unsigned) = sign(text);
    let (mut number, mut rest) = mantissa(unsigned, point)?;
    if let [b'e' | b'E', tail @ ..] = rest {
        let length = sign(tail).1.iter().take_while(|b| b.is_ascii_digit()).count();
        let power;
        (power, rest) = tail.split_at(tail.len() - sign(tail).1.len() + length);
        (number.exponent, number.bare) = (exponent(power)?, false);
    }
    number.common = (point == b'.').then_some(&unsigned[..unsigned.len() - rest.len()]);
    Some((negative, number, text.len() - rest.len()))
}

#[inline(always)]
fn exponent(text: &[u8]) -> Option<i64> {
    let (negative, text) = sign(text);
    let mut value = 0;
    for byte in text {
        let digit = byte.is_ascii_digit().then(|| i64::from(byte - b'0'))?;
        value = (value * 10 + digit).min(EXPONENT_LIMIT);
    }
    (!text.is_empty()).then_some(if negative { -value } else { value })
}

fn unusual(text: &[u8], point: u8) -> Option<Magnitude<'static>> {
    let is = |word: &str| text.eq_ignore_ascii_case(word.as_bytes());
    match text {
        [b'0', b'x' | b'X', rest @ ..] => hexadecimal(rest, point).map(Magnitude::Binary),
        [b'1', p, b'#', rest @ ..] if *p == point => old_windows(rest),
        _ if is("nan") || is("nan(ind)") || is("nan(snan)") => Some(Magnitude::NaN),
        _ if is("inf") || is("infinity") => Some(Magnitude::Infinity),
        _ => None,
    }
}

/// What follows `1.#`. The C runtime pads the word with zeros, and `%e` adds a zero exponent.
fn old_windows(text: &[u8]) -> Option<Magnitude<'static>> {
    let end = text.iter().position(|b| b"0eE".contains(b));
    let (word, padding) = text.split_at(end.unwrap_or(text.len()));
    let zeros = padding.iter().take_while(|&&b| b == b'0').count();
    match &padding[zeros..] {
        [] => {}
        [b'e' | b'E', tail @ ..] if exponent(tail) == Some(0) => {}
        _ => return None,
    }
    let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
    if is("inf") {
        return Some(Magnitude::Infinity);
    }
    (is("ind") || is("qnan") || is("snan")).then_some(Magnitude::NaN)
}

/// What follows `0x`. As in Java, the binary exponent is required.
fn hexadecimal(text: &[u8], point: u8) -> Option<Binary> {
    let (digits, tail) = text.split_at(text.iter().position(|b| b"pP".contains(b))?);
    let exponent = match &tail[1..] {
        [tail @ .., b'f' | b'F' | b'd' | b'D'] | tail => exponent(tail)?,
    };
    let (whole, fraction) = match digits.iter().position(|&b| b == point) {
        Some(at) => (&digits[..at], &digits[at + 1..]),
        None => (digits, &[][..]),
    };
    let mut number =
        Binary { mantissa: 0, exponent: exponent - 4 * fraction.len() as i64, sticky: false };
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(char::from(byte).to_digit(16)?);
        // Bit by bit at the top, so that all 64 bits of an integer are kept.
        let taken = number.mantissa.leading_zeros().min(4);
        let dropped = 4 - taken;
        number.mantissa = number.mantissa << taken | digit >> dropped;
        number.sticky |= digit & ((1 << dropped) - 1) != 0;
        number.exponent += i64::from(dropped);
    }
    (whole.len() + fraction.len() > 0).then_some(number)
}
