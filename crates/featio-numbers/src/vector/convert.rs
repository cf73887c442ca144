//! The last passes of reading: slots become digits, and digits become values.
//!
//! These are two loops because one would be a chain of dependent instructions too long for the CPU
//! to overlap its turns. The first is also the same for every type.

use std::mem::MaybeUninit;

use super::scan::{Batch, code};
use super::shape::Shape;
use super::simd::{MOST_LANES, Simd, firsts};
use super::slots::{MOST_TOKENS, Slots};
use super::values::{self, Values};
use super::{Element, Kind, digits, powers};

/// A bit for each token that the kernels left to the scalar parser.
pub(super) struct Leftovers {
    bits: [u64; MOST_TOKENS.div_ceil(64)],
    /// A bit for each word of `bits` that is not zero.
    words: u32,
}

impl Leftovers {
    pub(super) const NONE: Leftovers = Leftovers { bits: [0; _], words: 0 };

    #[inline(always)]
    pub(super) fn add<V: Simd>(&mut self, first: usize, bad: V) {
        let lanes = bad.nonzero_lanes();
        if lanes != 0 {
            self.bits[first / 64] |= u64::from(lanes) << (first % 64);
            self.words |= 1 << (first / 64);
        }
    }

    /// Removes the first token.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<usize> {
        let word = self.words.trailing_zeros() as usize;
        let bits = self.bits.get_mut(word)?;
        let token = 64 * word + bits.trailing_zeros() as usize;
        *bits &= *bits - 1;
        self.words ^= u32::from(*bits == 0) << word;
        Some(token)
    }
}

type Column = [u64; MOST_TOKENS];

/// The fields of [`digits::Decimal`] for each token.
#[repr(C, align(64))]
pub(super) struct Converter {
    pub leading: Column,
    pub last: Column,
    /// The decimals, or the offset of the power of ten in its table.
    pub scale: Column,
    pub sign: Column,
    pub rest: Column,
    pub slots: Slots,
    /// Whether digits may have been cut off, or a power of ten is extreme. Both cost time.
    is_delicate: bool,
    pub left: Leftovers,
}

/// How the digits in a [`Converter`] are to be scaled.
#[derive(Clone, Copy)]
pub(super) enum Digits {
    Plain,
    Scientific,
    Long,
}

impl Converter {
    pub(super) const EMPTY: Converter = Converter {
        leading: [0; _],
        last: [0; _],
        scale: [0; _],
        sign: [0; _],
        rest: [0; _],
        slots: Slots::EMPTY,
        is_delicate: false,
        left: Leftovers::NONE,
    };

    /// Appends a value for each token of the batch. Those put in `left` are junk.
    #[inline(always)]
    pub(super) fn append<V: Simd, T: Element>(
        &mut self,
        shape: Shape,
        batch: &Batch,
        point: u8,
        out: &mut Vec<T>,
    ) {
        let tokens = batch.tokens();
        self.left = Leftovers::NONE;
        let digits = if shape.is_whole() {
            self.slots.fill::<V, 1>(batch);
            None
        } else {
            Some(self.read_digits::<V>(shape, batch, point))
        };
        // Asking for the last vector's surplus too would double a `Vec` that was sized exactly.
        out.reserve(tokens);
        let spare = out.spare_capacity_mut();
        V::outlined(
            #[inline(always)]
            move || match digits {
                None => self.write_values::<V, T>(None, tokens, spare),
                Some(Digits::Plain) => {
                    self.write_values::<V, T>(Some(Digits::Plain), tokens, spare)
                }
                Some(Digits::Scientific) => {
                    self.write_values::<V, T>(Some(Digits::Scientific), tokens, spare)
                }
                Some(Digits::Long) => self.write_values::<V, T>(Some(Digits::Long), tokens, spare),
            },
        );
        // SAFETY: `write_values` wrote this many values, and any bits are a valid `T`.
        unsafe { out.set_len(out.len() + tokens) };
    }

    #[inline(always)]
    fn read_digits<V: Simd>(&mut self, shape: Shape, batch: &Batch, point: u8) -> Digits {
        let long = shape.has(Shape::LONG);
        let large = shape.has(Shape::LARGE);
        let overlong = shape.has(Shape::OVERLONG);
        let exponent = overlong || shape.has(Shape::EXPONENT);
        self.is_delicate = overlong;
        let digits = match exponent {
            _ if overlong && large => self.read_overlong::<V, 3>(batch, point),
            _ if overlong => self.read_overlong::<V, 1>(batch, point),
            true if long && large => self.read::<V, 4, 3, true>(batch, point),
            true if long => self.read::<V, 4, 1, true>(batch, point),
            true if large => self.read::<V, 2, 2, true>(batch, point),
            true => self.read::<V, 2, 1, true>(batch, point),
            false if long && large => self.read::<V, 4, 3, false>(batch, point),
            false if long => self.read::<V, 4, 1, false>(batch, point),
            false if large => self.read::<V, 2, 2, false>(batch, point),
            false if shape.has(Shape::MEDIUM) => self.read::<V, 2, 1, false>(batch, point),
            false => self.read::<V, 1, 1, false>(batch, point),
        };
        if exponent {
            self.read_exponents::<V>(batch.tokens());
        }
        digits
    }

    #[inline(always)]
    fn read<V: Simd, const WORDS: usize, const WHOLE: usize, const EXPONENT: bool>(
        &mut self,
        batch: &Batch,
        point: u8,
    ) -> Digits {
        self.slots.fill::<V, WORDS>(batch);
        let tokens = batch.tokens();
        V::outlined(
            #[inline(always)]
            move || {
                let point = V::splat8(code(point));
                for first in firsts::<V>(tokens.min(MOST_TOKENS - MOST_LANES)) {
                    let words = self.slots.load::<V, WORDS>(first);
                    let number = digits::decimal::<V, WORDS, WHOLE, EXPONENT>(words, point);
                    number.leading.write_lanes(&mut self.leading[first..]);
                    number.sign.write_lanes(&mut self.sign[first..]);
                    let mut scale = number.decimals;
                    if EXPONENT {
                        number.rest.write_lanes(&mut self.rest[first..]);
                    } else if WORDS == 4 {
                        scale = powers::offsets(V::zero().sub(scale));
                    }
                    scale.write_lanes(&mut self.scale[first..]);
                    if WORDS == 4 {
                        number.last.write_lanes(&mut self.last[first..]);
                    }
                    self.left.add(first, number.bad | number.unended);
                }
            },
        );
        match (WORDS, EXPONENT) {
            (4, _) => Digits::Long,
            (_, true) => Digits::Scientific,
            (_, false) => Digits::Plain,
        }
    }

    #[inline(always)]
    fn read_exponents<V: Simd>(&mut self, tokens: usize) {
        V::outlined(
            #[inline(always)]
            move || {
                let mut extreme = V::zero();
                for first in firsts::<V>(tokens.min(MOST_TOKENS - MOST_LANES)) {
                    let (exponent, bad) = digits::exponent(V::from_lanes(&self.rest[first..]));
                    let scale = &mut self.scale[first..];
                    let power = exponent.sub(V::from_lanes(scale));
                    powers::offsets(power).write_lanes(scale);
                    extreme = extreme | powers::is_extreme(power);
                    self.left.add(first, bad);
                }
                self.is_delicate |= extreme.nonzero_lanes() != 0;
            },
        );
    }

    /// Without `digits`, the slots hold short whole numbers.
    #[inline(always)]
    fn write_values<V: Simd, T: Element>(
        &mut self,
        digits: Option<Digits>,
        tokens: usize,
        out: &mut [MaybeUninit<T>],
    ) {
        let mut surplus = [MaybeUninit::uninit(); MOST_LANES];
        let tokens = tokens.min(MOST_TOKENS - MOST_LANES);
        let direct = tokens.min(out.len() - out.len() % V::LANES);
        for first in firsts::<V>(direct) {
            // SAFETY: `first` is a multiple of the lanes, and below the last one in `out`.
            unsafe { self.write_vector::<V, T>(digits, first, out.as_mut_ptr().add(first)) };
        }
        if direct < tokens {
            // SAFETY: `surplus` holds the widest vector.
            unsafe { self.write_vector::<V, T>(digits, direct, surplus.as_mut_ptr()) };
            out[direct..tokens].copy_from_slice(&surplus[..tokens - direct]);
        }
    }

    /// # Safety
    /// `to` must be writable for a value in each lane.
    #[inline(always)]
    unsafe fn write_vector<V: Simd, T: Element>(
        &mut self,
        digits: Option<Digits>,
        first: usize,
        to: *mut MaybeUninit<T>,
    ) {
        let (leading, sign) =
            (V::from_lanes(&self.leading[first..]), V::from_lanes(&self.sign[first..]));
        let scale = &self.scale[first..];
        let Values { lanes, bad } = match digits {
            None => values::from_whole::<V, T>(digits::whole(self.slots.load::<V, 1>(first)[0])),
            Some(Digits::Plain) => values::from_plain::<V, T>(leading, V::from_lanes(scale), sign),
            Some(digits) => {
                let last =
                    matches!(digits, Digits::Long).then_some(V::from_lanes(&self.last[first..]));
                // SAFETY: for these kinds of digits, `read` wrote offsets for whole vectors of
                // tokens.
                let power = unsafe { powers::look_up(scale) };
                let mut factor = None;
                if self.is_delicate {
                    factor = Some(powers::factor(V::from_lanes(scale)));
                }
                values::from_scientific::<V, T>(leading, last, power, factor, sign)
            }
        };
        self.left.add(first, bad);
        // SAFETY: the caller vouches for the memory.
        unsafe {
            match T::KIND {
                Kind::Float => lanes.store_float(to.cast(), size_of::<T>()),
                _ => lanes.store_low(to.cast(), size_of::<T>()),
            }
        }
    }
}
