//! Four lanes, in two NEON registers.

use std::arch::aarch64::*;
use std::mem::transmute;

use half::f16;

use super::simd::{Job, Simd};
use crate::float::EXACT_POWERS;

/// This module is compiled only for targets that always have NEON.
#[inline]
pub(super) fn run<J: Job>(job: J) -> J::Output {
    job.run::<Neon>()
}

#[derive(Clone, Copy)]
struct Neon([uint8x16_t; 2]);

/// A view of a register's bits.
trait Register: Copy {
    fn of(bytes: uint8x16_t) -> Self;
    fn bytes(self) -> uint8x16_t;
}

macro_rules! registers {
    ($($type:ty),*) => {$(
        #[allow(clippy::useless_transmute)]
        impl Register for $type {
            #[inline(always)]
            fn of(bytes: uint8x16_t) -> Self {
                // SAFETY: any 16 bytes are valid in both types.
                unsafe { transmute::<uint8x16_t, Self>(bytes) }
            }

            #[inline(always)]
            fn bytes(self) -> uint8x16_t {
                // SAFETY: as above.
                unsafe { transmute::<Self, uint8x16_t>(self) }
            }
        }
    )*};
}

registers!(uint8x16_t, uint16x8_t, uint32x4_t, uint64x2_t, int8x16_t, int16x8_t, int32x4_t);
registers!(int64x2_t, float64x2_t, [u8; 16], [u64; 2], [f64; 2]);

#[inline(always)]
fn cast<T: Register>(register: impl Register) -> T {
    T::of(register.bytes())
}

/// Defines methods that do the same to both registers, seen as `$type`.
macro_rules! methods {
    ($type:ty: $($name:ident($a:ident $(, $rest:ident)*) => $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $rest: Self)*) -> Self {
            #[inline(always)]
            #[allow(unused_unsafe)]
            fn half($a: $type $(, $rest: $type)*) -> uint8x16_t {
                // SAFETY: the target has NEON.
                Register::bytes(unsafe { $body })
            }
            Self([
                half(cast(self.0[0]) $(, cast($rest.0[0]))*),
                half(cast(self.0[1]) $(, cast($rest.0[1]))*),
            ])
        }
    )*};
}

impl std::ops::BitAnd for Neon {
    type Output = Self;

    methods! { uint8x16_t: bitand(a, b) => vandq_u8(a, b); }
}

impl std::ops::BitOr for Neon {
    type Output = Self;

    methods! { uint8x16_t: bitor(a, b) => vorrq_u8(a, b); }
}

impl std::ops::BitXor for Neon {
    type Output = Self;

    methods! { uint8x16_t: bitxor(a, b) => veorq_u8(a, b); }
}

/// Each byte's place among eight, as a bit.
const PLACES: [u64; 2] = [0x8040_2010_0804_0201; 2];

impl Simd for Neon {
    const LANES: usize = 4;

    #[inline(never)]
    fn outlined<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn splat(lane: u64) -> Self {
        // SAFETY: the target has NEON.
        Self([cast(unsafe { vdupq_n_u64(lane) }); 2])
    }

    #[inline(always)]
    fn table(bytes: [u8; 16]) -> Self {
        Self([cast(bytes); 2])
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller vouches for the memory.
        unsafe { Self([vld1q_u8(from), vld1q_u8(from.add(16))]) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe { to.cast::<[uint8x16_t; 2]>().write_unaligned(self.0) }
    }

    #[inline(always)]
    unsafe fn look_up_pairs(table: *const u8, offsets: &[u64]) -> [Self; 2] {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let at = |lane: usize| cast(vld1q_u8(table.add(offsets[lane] as usize)));
            let [a, b, c, d] = [at(0), at(1), at(2), at(3)];
            [
                Self([cast(vzip1q_u64(a, b)), cast(vzip1q_u64(c, d))]),
                Self([cast(vzip2q_u64(a, b)), cast(vzip2q_u64(c, d))]),
            ]
        }
    }

    #[inline(always)]
    unsafe fn store_low(self, to: *mut u8, size: usize) {
        // SAFETY: each arm writes 4 × `size` bytes, which the caller vouches for.
        unsafe {
            let low = vuzp1q_u32(cast(self.0[0]), cast(self.0[1]));
            let low = match size {
                1 => vqtbl1q_u8(cast(low), cast([0x0C08_0400u64, 0])),
                2 => cast(vuzp1q_u16(cast(low), cast(low))),
                4 => cast(low),
                _ => return self.store(to),
            };
            to.copy_from_nonoverlapping(cast::<[u8; 16]>(low).as_ptr(), 4 * size);
        }
    }

    #[inline(always)]
    unsafe fn store_float(self, to: *mut u8, size: usize) {
        // SAFETY: each arm writes 4 × `size` bytes, which the caller vouches for.
        unsafe {
            let single = vcvt_high_f32_f64(vcvt_f32_f64(cast(self.0[0])), cast(self.0[1]));
            let single = transmute::<float32x4_t, [f32; 4]>(single);
            match size {
                2 => to.cast::<[f16; 4]>().write_unaligned(single.map(f16::from_f32)),
                4 => to.cast::<[f32; 4]>().write_unaligned(single),
                _ => self.store(to),
            }
        }
    }

    #[inline(always)]
    fn top_bits8(self) -> u64 {
        let [low, high] = (Self::zero().gt8(self) & Self([cast(PLACES); 2])).0;
        // SAFETY: the target has NEON.
        unsafe {
            let twos = vpaddq_u8(low, high);
            let fours = vpaddq_u8(twos, twos);
            vgetq_lane_u32::<0>(cast(vpaddq_u8(fours, fours))).into()
        }
    }

    #[inline(always)]
    fn nonzero_lanes(self) -> u8 {
        let [low, high] = Self::splat(!0).and_not(self.eq(Self::zero())).0;
        // SAFETY: the target has NEON.
        unsafe {
            let places = cast([1u64 | 2 << 32, 4 | 8 << 32]);
            vaddvq_u32(vandq_u32(vuzp1q_u32(cast(low), cast(high)), places)) as u8
        }
    }

    #[inline(always)]
    fn nonzero16(self) -> u32 {
        // SAFETY: the target has NEON.
        unsafe {
            let either = vpmaxq_u8(self.0[0], self.0[1]);
            let places = vandq_u8(vtstq_u8(either, either), cast(PLACES));
            u32::from(vaddv_u8(vget_low_u8(places)))
                | u32::from(vaddv_u8(vget_high_u8(places))) << 8
        }
    }

    #[inline(always)]
    fn shuffle(bytes: [u8; 16], indices: [u8; 16]) -> [u8; 16] {
        cast(Self::table(bytes).pick8(Self::table(indices)).0[0])
    }

    methods! { uint8x16_t:
        and_not(a, b) => vbicq_u8(a, b);
        choose(a, b, c) => vbslq_u8(a, b, c);
        add8(a, b) => vaddq_u8(a, b);
        eq8(a, b) => vceqq_u8(a, b);
        gt8(a, b) => vcgtq_s8(cast(a), cast(b));
        min8(a, b) => vminq_u8(a, b);
        excess8(a, b) => vqsubq_u8(a, b);
        sum8(a) => vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(a)));
        pick8(a, b) => vqtbl1q_u8(a, vandq_u8(b, vdupq_n_u8(0x8F)));
    }

    methods! { uint16x8_t:
        dot8(a, b) => {
            let (even, odd) = (vshrq_n_s16::<8>(vshlq_n_s16::<8>(cast(b))), vshrq_n_s16::<8>(cast(b)));
            vmlaq_u16(vmulq_u16(vandq_u16(a, vdupq_n_u16(0xFF)), cast(even)), vshrq_n_u16::<8>(a), cast(odd))
        };
        dot16(a, b) => {
            let (a, b) = (cast(a), cast(b));
            vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b))
        };
        add16(a, b) => vaddq_u16(a, b);
        mul16(a, b) => vmulq_u16(a, b);
        mul_high16(a, b) => {
            vuzp2q_u16(cast(vmull_u16(vget_low_u16(a), vget_low_u16(b))), cast(vmull_high_u16(a, b)))
        };
        excess16(a, b) => vqsubq_u16(a, b);
    }

    // A shift reads only the low byte of its count, as a signed number.
    methods! { uint64x2_t:
        add(a, b) => vaddq_u64(a, b);
        sub(a, b) => vsubq_u64(a, b);
        shl_each(a, b) => vandq_u64(vshlq_u64(a, cast(b)), vcltq_u64(b, vdupq_n_u64(64)));
        shr_each(a, b) => vandq_u64(vshlq_u64(a, vnegq_s64(cast(b))), vcltq_u64(b, vdupq_n_u64(64)));
        eq(a, b) => vceqq_u64(a, b);
        gt(a, b) => vcgtq_s64(cast(a), cast(b));
        min32(a, b) => vminq_u32(cast(a), cast(b));
        mul32(a, b) => vmull_u32(vmovn_u64(a), vmovn_u64(b));
        power_of_ten(a) => cast::<[u64; 2]>(a).map(|power| EXACT_POWERS[power as usize % 16]);
    }

    methods! { float64x2_t:
        fadd(a, b) => vaddq_f64(a, b);
        fsub(a, b) => vsubq_f64(a, b);
        fmul(a, b) => vmulq_f64(a, b);
        fdiv(a, b) => vdivq_f64(a, b);
        fmul_add(a, b, c) => vfmaq_f64(c, a, b);
        fmul_sub(a, b, c) => vfmaq_f64(vnegq_f64(c), a, b);
        fne(a, b) => vmvnq_u8(cast(vceqq_f64(a, b)));
        fgt(a, b) => vmvnq_u8(cast(vcleq_f64(a, b)));
    }

    #[inline(always)]
    unsafe fn store_pairs(self, second: Self, to: *mut u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            for half in 0..2 {
                let (a, b) = (cast(self.0[half]), cast(second.0[half]));
                Self([cast(vzip1q_u64(a, b)), cast(vzip2q_u64(a, b))]).store(to.add(32 * half));
            }
        }
    }
}
