//! The shortest digits of an `f64`, which are too many for one template.
//!
//! The text of a number is put together from three parts:
//!
//! | Power of ten | Head | Body | Tail |
//! | --- | --- | --- | --- |
//! | −5 to −1 | `-0.001` | `2345` | |
//! | 0 to 15 | `-1` | `23.45` | |
//! | any other | `-1` | `.2345` | `e+20` |

use super::powers;
use super::simd::{Simd, firsts};
use super::spell::{CHUNK, DOUBT, eight_digits, trailing_zeros};
use super::write::Spelt;

/// The powers of ten of the first digit of a normal `f64` lie within this bound, in both directions.
const MOST_EXPONENT: i64 = 308;
/// The powers of ten that zmij, the scalar printer, spells without an exponent.
const LEAST_PLAIN: i64 = -5;
const GREATEST_PLAIN: i64 = 15;

/// An index of no [`Form`], which leaves a value to the scalar printer.
const NO_FORM: u64 = 0xFFFF;

/// A chunk of values on its way to text. Each step is a loop of its own, so that turns overlap.
#[repr(C, align(64))]
pub(super) struct Doubles {
    pub values: [u64; CHUNK],
    /// The power of ten of the last of each value's 16 or 17 digits.
    places: [u64; CHUNK],
    /// Where the power that scales each value is, and then the last eight digits as an integer.
    lower: [u64; CHUNK],
    /// The digits before those as an integer, and then the text of the head.
    upper: [u64; CHUNK],
    /// The 16 digits after the first, least significant first.
    digits: [[u8; 16]; CHUNK],
    /// From the lowest byte up: two for the index of the form, the length of the head, that of
    /// head and body, and the last digit, for which a body with a point has no room in a shuffle.
    plans: [u64; CHUNK],
}

/// What the numbers with one power of ten have in common.
#[repr(C, align(32))]
struct Form {
    /// Picks the first 16 bytes of the body from the digits, with a zero for the point.
    shuffle: [u8; 16],
    tail: [u8; 8],
    tail_length: usize,
}

static FORMS: [Form; 2 * MOST_EXPONENT as usize + 1] = {
    let mut forms = [const { Form::new(0) }; _];
    let mut index = 0;
    while index < forms.len() {
        forms[index] = Form::new(index as i64 - MOST_EXPONENT);
        index += 1;
    }
    forms
};

impl Form {
    const fn new(exponent: i64) -> Form {
        let mut form = Form { shuffle: [0x80; 16], tail: [0; 8], tail_length: 0 };
        let point = match exponent {
            LEAST_PLAIN..0 => 16,
            0..=GREATEST_PLAIN => exponent as usize,
            _ => {
                form.spell_tail(exponent);
                0
            }
        };
        let mut at = 0;
        while at < 16 {
            if at != point {
                form.shuffle[at] = 15 + (at > point) as u8 - at as u8;
            }
            at += 1;
        }
        form
    }

    const fn spell_tail(&mut self, exponent: i64) {
        self.tail[0] = b'e';
        self.tail[1] = if exponent < 0 { b'-' } else { b'+' };
        let mut magnitude = exponent.unsigned_abs();
        self.tail_length = 3 + magnitude.ilog10() as usize;
        let mut at = self.tail_length;
        while magnitude > 0 {
            at -= 1;
            self.tail[at] = b'0' + (magnitude % 10) as u8;
            magnitude /= 10;
        }
    }
}

impl Doubles {
    pub(super) const EMPTY: Doubles = Doubles {
        values: [0; _],
        places: [0; _],
        lower: [0; _],
        upper: [0; _],
        digits: [[0; _]; _],
        plans: [0; _],
    };

    #[inline(always)]
    pub(super) fn spell<V: Simd>(&mut self, count: usize) {
        let count = count.min(CHUNK);
        for first in firsts::<V>(count) {
            self.choose_place::<V>(first);
        }
        for first in firsts::<V>(count) {
            // SAFETY: the loop above has passed these lanes.
            unsafe { self.choose_digits::<V>(first) };
        }
        for first in firsts::<V>(count) {
            self.spell_digits::<V>(first);
        }
    }

    /// Finds the power of ten that scales a value's last binary place into 1 up to 10.
    #[inline(always)]
    fn choose_place<V: Simd>(&mut self, first: usize) {
        // This over 2^20 is log10(2). The lift keeps the sum from being negative.
        const LOG: u64 = 315_653;
        const LIFT: u64 = 400;
        let biased = V::from_lanes(&self.values[first..]).shl(1).shr(53);
        let lifted = biased.mul32(V::splat(LOG)).add(V::splat((LIFT << 20) - 1075 * LOG)).shr(20);
        lifted.sub(V::splat(LIFT)).write_lanes(&mut self.places[first..]);
        powers::offsets(V::splat(LIFT).sub(lifted)).write_lanes(&mut self.lower[first..]);
    }

    /// Chooses the digits as [`Chunk::shortest`](super::spell::Chunk::shortest) does, in arithmetic
    /// on pairs of `f64`.
    ///
    /// # Safety
    /// [`choose_place`](Self::choose_place) must be the last step that these lanes have passed.
    #[inline(always)]
    unsafe fn choose_digits<V: Simd>(&mut self, first: usize) {
        let value = V::from_lanes(&self.values[first..]).fabs();
        // SAFETY: the caller vouches that these are offsets.
        let [high, low] = unsafe { powers::look_up::<V>(&self.lower[first..]) };
        let magnitude = value.fmul(powers::factor(V::from_lanes(&self.lower[first..])));
        // The product is at least 2^52 and so is whole. The fraction is all in the rest.
        let product = magnitude.fmul(high);
        let rest = magnitude.fmul_add(low, magnitude.fmul_sub(high, product));
        let (hundred_millions, upper) = product.fmul(V::float(1e-8)).round();
        let units = hundred_millions.fmul_add(V::float(-1e8), product);
        let scaled = units.fadd(rest);

        // Below a power of two the reach is half as long. It is taken to be so above it too, and
        // the value is left out unless a multiple of ten is still within it.
        let power_of_two = value.shl(12).eq(V::zero());
        let half_place = V::float(f64::EPSILON / 2.0).add(power_of_two.shl(52));
        let reach = (magnitude & V::float(f64::INFINITY)).fmul(high).fmul(half_place);
        let tens = scaled.fmul(V::float(0.1)).round().0.fmul(V::float(10.0));
        let slack = reach.fsub(tens.fsub(scaled).fabs());
        let beyond = V::zero().gt(slack);
        let ones = rest.round().0;
        let lower = beyond.choose(units.fadd(ones), tens).round().1;
        let borrow = V::zero().gt(lower);
        lower.add(borrow & V::splat(100_000_000)).write_lanes(&mut self.lower[first..]);
        upper.add(borrow).write_lanes(&mut self.upper[first..]);

        let near_tie = ones.fsub(rest).fabs().fgt(V::float(0.5 - DOUBT));
        let bad = near_tie.and_not(low.eq(V::zero()))
            | V::float(DOUBT).fgt(slack.fabs())
            | (power_of_two & beyond)
            | V::float(f64::MIN_POSITIVE).fgt(value);
        (bad.and_not(value.eq(V::zero())) & V::splat(NO_FORM))
            .write_lanes(&mut self.plans[first..]);
    }

    #[inline(always)]
    fn spell_digits<V: Simd>(&mut self, first: usize) {
        let upper = V::from_lanes(&self.upper[first..]);
        // The factor over 2^57 is 10^-8.
        let top = upper.mul32(V::splat(1_441_151_881)).shr(57);
        let high = eight_digits(upper.sub(top.mul32(V::splat(100_000_000))));
        let low = eight_digits(V::from_lanes(&self.lower[first..]));

        // Sixteen digits move up by one, so that the top one is never zero.
        let sixteen = top.eq(V::zero());
        let up = sixteen & V::splat(8);
        let down = V::splat(64).sub(up);
        let top = top | high.shr_each(down);
        let high = high.shl_each(up) | low.shr_each(down);
        let low = low.shl_each(up);
        let digits = self.digits[first..][..V::LANES].as_mut_ptr().cast();
        // SAFETY: the slice is cut to the size of two vectors.
        unsafe { (low | V::splat8(b'0')).store_pairs(high | V::splat8(b'0'), digits) };
        let plans = &mut self.plans[first..];
        (V::from_lanes(plans) | (low | V::splat8(b'0')).shl(32)).write_lanes(plans);

        let zeros = trailing_zeros(low).add(trailing_zeros(high) & low.eq(V::zero()));
        let exponent = V::from_lanes(&self.places[first..]).add(V::splat(16)).add(sixteen);
        self.plan(first, top, V::splat(16).sub(zeros), exponent.and_not(top.eq(V::zero())));
    }

    /// Lays out the digit `top`, which has the power of ten `exponent`, and `more` digits after it.
    #[inline(always)]
    fn plan<V: Simd>(&mut self, first: usize, top: V, more: V, exponent: V) {
        let one = V::splat(1);
        let within_plain = exponent.gt(V::splat((LEAST_PLAIN - 1) as u64))
            & V::splat(GREATEST_PLAIN as u64 + 1).gt(exponent);
        let below_one = within_plain & V::zero().gt(exponent);

        let before_top = one.sub(exponent) & below_one;
        let unsigned = V::splat(u64::from_le_bytes(*b"0.000000")) | top.shl_each(before_top.shl(3));
        let minus = V::zero().gt(V::from_lanes(&self.values[first..]));
        let head = minus.choose(unsigned.shl(8) | V::splat(b'-'.into()), unsigned);
        head.write_lanes(&mut self.upper[first..]);

        // A plain number of at least 1 is filled up with zeros, to one digit after the point.
        let least = exponent.add(one) & within_plain.and_not(below_one);
        let more = least.gt(more).choose(least, more);
        let point = more.gt(V::zero()).and_not(below_one);
        let head_length = before_top.add(one).sub(minus);
        let length = head_length.add(more).sub(point);
        let form = exponent.add(V::splat(MOST_EXPONENT as u64));
        let plans = &mut self.plans[first..];
        (V::from_lanes(plans) | form | head_length.shl(16) | length.shl(24)).write_lanes(plans);
    }
}

// SAFETY: a head has at most 8 bytes and a body at most 17, and 8 bytes are written for a tail.
unsafe impl Spelt for &Doubles {
    const ROOM: usize = 8 + 17 + 8;

    #[inline(always)]
    unsafe fn put<V: Simd>(self, index: usize, to: *mut u8) -> Option<usize> {
        let plan = self.plans[index];
        let form = FORMS.get((plan & NO_FORM) as usize)?;
        let [_, _, head_length, length, last_digit, ..] = plan.to_le_bytes();
        let head_length = usize::from(head_length);
        let length = usize::from(length);
        let mut body = V::shuffle(self.digits[index], form.shuffle);
        // The point is below every digit in ASCII.
        body.iter_mut().for_each(|byte| *byte = b'.'.max(*byte));
        // SAFETY: the caller vouches for the room.
        unsafe {
            to.cast::<[u8; 8]>().write(self.upper[index].to_le_bytes());
            to.add(head_length).cast::<[u8; 16]>().write(body);
            to.add(head_length + 16).write(last_digit);
            to.add(length).cast::<[u8; 8]>().write(form.tail);
        }
        Some(length + form.tail_length + 1)
    }
}
