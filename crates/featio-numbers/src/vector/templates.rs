//! Every way that a printed number can be laid out, as a byte shuffle of its digits.
//!
//! A number's 16 digits are held least significant first, each as its ASCII code plus its index.
//! Shuffling them by a template and then subtracting the template gives the text: an index picks
//! that digit, and a negated character has its top bit set, picks zero, and so gives itself.

/// Adds the ASCII zero and the index to the lower eight digits, and to the upper eight.
pub(super) const BIAS: [u64; 2] = [0x3736_3534_3332_3130, 0x3F3E_3D3C_3B3A_3938];

/// The most decimals that have templates, and the most digits.
pub(super) const MOST_DECIMALS: usize = 14;
pub(super) const MOST_DIGITS: usize = 15;
/// Bounds the power of ten of the first digit of an `f32` that has a template, in both directions.
const MOST_EXPONENT: i32 = 39;

#[repr(C, align(16))]
pub(super) struct Templates<const N: usize> {
    pub shuffles: [[u8; 16]; N],
    /// With the separator. Zero where there is no template: for text over 16 bytes, and before the
    /// first base.
    pub lengths: [u8; N],
}

/// Where the templates of each table start. An index counted from 0 instead finds none.
pub(super) const FIXED_BASE: usize = 34;
const SHORTEST_BASE: usize = 3 * 18;

/// For each count of decimals. After the base, an index counts 2 for each leading zero of 16
/// digits, and 1 for a minus.
pub(super) static FIXED: [Templates<{ 2 * FIXED_BASE }>; MOST_DECIMALS + 1] = {
    let mut all = [const { Templates::EMPTY }; _];
    let mut at = 0;
    while at < all.len() * 34 {
        let (decimals, index) = (at / 34, at % 34);
        all[decimals].set(FIXED_BASE + index, fixed(index % 2 == 1, 16 - index / 2, decimals));
        at += 1;
    }
    all
};

/// The first template in [`SHORTEST`] for this power of ten of the first digit.
pub(super) const fn shortest_base(exponent: i32) -> usize {
    SHORTEST_BASE + 18 * (exponent + MOST_EXPONENT) as usize
}

/// After a base, an index counts 2 for each trailing zero of nine digits, and 1 for a minus.
pub(super) static SHORTEST: Templates<{ shortest_base(MOST_EXPONENT + 1) }> = {
    let mut all = Templates::EMPTY;
    let mut index = SHORTEST_BASE;
    while index < all.lengths.len() {
        let exponent = ((index - SHORTEST_BASE) / 18) as i32 - MOST_EXPONENT;
        all.set(index, shortest(index % 2 == 1, 9 - (index / 2 % 9) as i32, exponent));
        index += 1;
    }
    all
};

impl<const N: usize> Templates<N> {
    const EMPTY: Self = Templates { shuffles: [[0; 16]; N], lengths: [0; N] };

    const fn set(&mut self, index: usize, text: Text) {
        if text.length <= 16 {
            self.shuffles[index] = *text.bytes.first_chunk().unwrap();
            self.lengths[index] = text.length as u8 + 1;
        }
    }
}

struct Text {
    bytes: [u8; 24],
    length: usize,
}

impl Text {
    const fn new(negative: bool) -> Text {
        let mut text = Text { bytes: [0; 24], length: 0 };
        if negative {
            text.literal(b'-');
        }
        text
    }

    const fn digit(&mut self, index: u8) {
        self.bytes[self.length] = index;
        self.length += 1;
    }

    const fn literal(&mut self, character: u8) {
        self.digit(character.wrapping_neg());
    }

    /// The digits from index `first` down to `last`, with zeros for indices outside 0 to 15.
    const fn digits(&mut self, mut first: i32, last: i32) {
        while first >= last {
            match first {
                0..16 => self.digit(first as u8),
                _ => self.literal(b'0'),
            }
            first -= 1;
        }
    }
}

const fn fixed(negative: bool, digits: usize, decimals: usize) -> Text {
    let mut text = Text::new(negative);
    let first = if digits > decimals { digits - 1 } else { decimals };
    text.digits(first as i32, decimals as i32);
    if decimals > 0 {
        text.literal(b'.');
        text.digits(decimals as i32 - 1, 0);
    }
    text
}

/// The spelling of zmij. The first digit has index 8, and those above it are zero.
const fn shortest(negative: bool, digits: i32, exponent: i32) -> Text {
    let mut text = Text::new(negative);
    let last = 9 - digits;
    if let -6..=12 = exponent {
        let units = 8 - exponent;
        text.digits(if exponent < 0 { units } else { 8 }, units);
        text.literal(b'.');
        text.digits(units - 1, if last < units { last } else { units - 1 });
        return text;
    }
    text.digit(8);
    if digits > 1 {
        text.literal(b'.');
        text.digits(7, last);
    }
    text.literal(b'e');
    text.literal(if exponent < 0 { b'-' } else { b'+' });
    let magnitude = exponent.unsigned_abs() as u8;
    if magnitude >= 10 {
        text.literal(b'0' + magnitude / 10);
    }
    text.literal(b'0' + magnitude % 10);
    text
}
