//! The operations that the kernels are written in, so that one algorithm serves every width.

use std::ops::{BitAnd, BitOr, BitXor};

/// The lanes of the widest vector.
pub(super) const MOST_LANES: usize = 8;

/// A computation that can run on any vector type.
pub(super) trait Job {
    type Output;

    /// Must be `#[inline(always)]`, like all that it calls with vectors, to gain the caller's
    /// features.
    fn run<V: Simd>(self) -> Self::Output;
}

/// A vector of 64-bit lanes, one number to a lane.
///
/// A name ending in 8, 16 or 32 works on parts of that many bits, and one starting with `f` takes
/// the lanes as `f64`. Comparisons give all ones or all zeros.
///
/// Each implementation is private, and is handed to a [`Job`] only on a CPU that has its
/// instructions. That is why these methods are safe to call.
pub(super) trait Simd:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    const LANES: usize;
    const BYTES: usize = 8 * Self::LANES;

    /// Runs `work` as a function of its own, with these instructions enabled.
    fn outlined<R>(work: impl FnOnce() -> R) -> R;

    fn splat(lane: u64) -> Self;
    /// The same 16 bytes in every pair of lanes.
    fn table(bytes: [u8; 16]) -> Self;

    /// # Safety
    /// `from` must be readable for a vector.
    unsafe fn load(from: *const u8) -> Self;
    /// Each word of `LANES` consecutive records of `WORDS` (1, 2 or 4) words; zeros beyond those.
    ///
    /// # Safety
    /// `from` must be readable for `WORDS` vectors.
    #[inline(always)]
    unsafe fn load_records<const WORDS: usize>(from: *const u8) -> [Self; 4] {
        let offsets: [u64; MOST_LANES] = std::array::from_fn(|lane| (8 * WORDS * lane) as u64);
        let mut words = [Self::zero(); 4];
        // SAFETY: these loads cover the records that the caller vouches for.
        unsafe {
            match WORDS {
                1 => words[0] = Self::load(from),
                _ => [words[0], words[1]] = Self::look_up_pairs(from, &offsets),
            }
            if WORDS == 4 {
                [words[2], words[3]] = Self::look_up_pairs(from.add(16), &offsets);
            }
        }
        words
    }
    /// The first and the second halves of the pairs at `offsets`, in bytes.
    ///
    /// # Safety
    /// `table` must be readable for 16 bytes at each of the first `LANES` offsets.
    unsafe fn look_up_pairs(table: *const u8, offsets: &[u64]) -> [Self; 2];
    /// # Safety
    /// `to` must be writable for a vector.
    unsafe fn store(self, to: *mut u8);
    /// Stores each lane followed by that of `second`.
    ///
    /// # Safety
    /// `to` must be writable for two vectors.
    unsafe fn store_pairs(self, second: Self, to: *mut u8);
    /// Stores the low `size` bytes (1, 2, 4 or 8) of each lane.
    ///
    /// # Safety
    /// `to` must be writable for `LANES` × `size` bytes.
    unsafe fn store_low(self, to: *mut u8, size: usize);
    /// Stores each lane as a float of `size` bytes (2, 4 or 8). An `f16` is rounded by way of
    /// `f32`.
    ///
    /// # Safety
    /// `to` must be writable for `LANES` × `size` bytes.
    unsafe fn store_float(self, to: *mut u8, size: usize);

    /// The top bit of each byte.
    fn top_bits8(self) -> u64;
    /// A bit for each lane that is not zero.
    fn nonzero_lanes(self) -> u8;
    /// A bit for each 16-bit part that is not zero.
    fn nonzero16(self) -> u32;
    /// [`pick8`](Self::pick8) for 16 bytes alone.
    fn shuffle(bytes: [u8; 16], indices: [u8; 16]) -> [u8; 16];

    /// `self & !other`.
    fn and_not(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    /// Counts from 64 up, negative ones included, give zero.
    fn shl_each(self, counts: Self) -> Self;
    fn shr_each(self, counts: Self) -> Self;
    fn eq(self, other: Self) -> Self;
    /// Signed.
    fn gt(self, other: Self) -> Self;
    /// The lanes of `set` where the comparison `self` holds, and those of `clear` elsewhere.
    fn choose(self, set: Self, clear: Self) -> Self;

    fn add8(self, other: Self) -> Self;
    fn eq8(self, other: Self) -> Self;
    /// Signed.
    fn gt8(self, other: Self) -> Self;
    /// Unsigned.
    fn min8(self, other: Self) -> Self;
    /// Unsigned, stopping at zero.
    fn excess8(self, other: Self) -> Self;
    /// The sum of the bytes of each lane.
    fn sum8(self) -> Self;
    /// Bytes of each pair of lanes, picked by the low four bits of `indices`; zero for a top bit.
    fn pick8(self, indices: Self) -> Self;
    /// Multiplies bytes, and adds neighbours into 16 bits.
    fn dot8(self, weights: Self) -> Self;
    /// Multiplies 16-bit parts, and adds neighbours into 32 bits.
    fn dot16(self, weights: Self) -> Self;
    fn add16(self, other: Self) -> Self;
    /// The low half of each product.
    fn mul16(self, other: Self) -> Self;
    /// The high half of each unsigned product.
    fn mul_high16(self, other: Self) -> Self;
    /// Unsigned, stopping at zero.
    fn excess16(self, other: Self) -> Self;
    /// Unsigned.
    fn min32(self, other: Self) -> Self;
    /// The full product of the low 32 bits of each lane.
    fn mul32(self, other: Self) -> Self;

    fn fadd(self, other: Self) -> Self;
    fn fsub(self, other: Self) -> Self;
    fn fmul(self, other: Self) -> Self;
    fn fdiv(self, other: Self) -> Self;
    /// `self` × `factor` + `term`, rounded once.
    fn fmul_add(self, factor: Self, term: Self) -> Self;
    /// `self` × `factor` − `term`, rounded once.
    fn fmul_sub(self, factor: Self, term: Self) -> Self;
    /// True for NaN.
    fn fne(self, other: Self) -> Self;
    /// True for NaN.
    fn fgt(self, other: Self) -> Self;
    /// Ten to the power of each lane, which is an integer from 0 to 15.
    fn power_of_ten(self) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0)
    }

    #[inline(always)]
    fn splat8(byte: u8) -> Self {
        Self::splat(u64::from_ne_bytes([byte; 8]))
    }

    #[inline(always)]
    fn splat16(part: u16) -> Self {
        Self::splat(u64::from(part) * 0x0001_0001_0001_0001)
    }

    #[inline(always)]
    fn float(lane: f64) -> Self {
        Self::splat(lane.to_bits())
    }

    #[inline(always)]
    fn shl(self, count: u64) -> Self {
        self.shl_each(Self::splat(count))
    }

    #[inline(always)]
    fn shr(self, count: u64) -> Self {
        self.shr_each(Self::splat(count))
    }

    /// The bits of `set` where `self` has ones, and those of `clear` elsewhere.
    #[inline(always)]
    fn select(self, set: Self, clear: Self) -> Self {
        (set & self) | clear.and_not(self)
    }

    #[inline(always)]
    fn fabs(self) -> Self {
        self.and_not(Self::float(-0.0))
    }

    /// Integers, negated where the top bit of `sign` is set.
    #[inline(always)]
    fn with_sign(self, sign: Self) -> Self {
        let negative = Self::zero().gt(sign);
        (self ^ negative).sub(negative)
    }

    /// Integers below 2^52 as floats.
    #[inline(always)]
    fn to_float(self) -> Self {
        let bias = Self::float((1u64 << 52) as f64);
        (self | bias).fsub(bias)
    }

    /// The nearest integers, ties to even, as floats and as integers. Right for magnitudes below
    /// 2^51.
    #[inline(always)]
    fn round(self) -> (Self, Self) {
        let bias = Self::float((3u64 << 51) as f64);
        let biased = self.fadd(bias);
        (biased.fsub(bias), biased.sub(bias))
    }

    /// Unsigned.
    #[inline(always)]
    fn above(self, other: Self) -> Self {
        let top = Self::splat(1 << 63);
        (self ^ top).gt(other ^ top)
    }

    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> Self {
        // SAFETY: the slice is cut to the size of a vector.
        unsafe { Self::load(bytes[..Self::BYTES].as_ptr()) }
    }

    #[inline(always)]
    fn write_bytes(self, bytes: &mut [u8]) {
        // SAFETY: the slice is cut to the size of a vector.
        unsafe { self.store(bytes[..Self::BYTES].as_mut_ptr()) }
    }

    #[inline(always)]
    fn from_lanes(lanes: &[u64]) -> Self {
        // SAFETY: the slice is cut to the size of a vector.
        unsafe { Self::load(lanes[..Self::LANES].as_ptr().cast()) }
    }

    #[inline(always)]
    fn write_lanes(self, lanes: &mut [u64]) {
        // SAFETY: the slice is cut to the size of a vector.
        unsafe { self.store(lanes[..Self::LANES].as_mut_ptr().cast()) }
    }

    #[inline(always)]
    fn to_array(self) -> [u64; MOST_LANES] {
        let mut lanes = [0; MOST_LANES];
        self.write_lanes(&mut lanes);
        lanes
    }
}

/// Asks for a cache line that will soon be read. Arm's processors are left to find it themselves.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    // SAFETY: a prefetch is only a hint, and any address will do.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// The first index of each vector that `count` lanes need.
#[inline(always)]
pub(super) fn firsts<V: Simd>(count: usize) -> impl Iterator<Item = usize> {
    (0..count.div_ceil(V::LANES)).map(|vector| vector * V::LANES)
}
