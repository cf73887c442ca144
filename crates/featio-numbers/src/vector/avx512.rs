//! Eight lanes, with AVX-512 F, BW, DQ and VL.

use std::arch::x86_64::*;

use super::simd::{Job, Simd};
use super::x86::{bit_operators, float_methods, methods, shuffle};
use crate::float::EXACT_POWERS;

/// # Safety
/// The CPU must have the features that `enabled` lists.
#[inline]
pub(super) unsafe fn run<J: Job>(job: J) -> J::Output {
    Avx512::outlined(
        #[inline(always)]
        || job.run::<Avx512>(),
    )
}

#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[derive(Clone, Copy)]
struct Avx512(__m512i);

bit_operators!(Avx512:
    BitAnd bitand _mm512_and_si512, BitOr bitor _mm512_or_si512, BitXor bitxor _mm512_xor_si512);

impl Avx512 {
    methods! {
        evens(a, b) => _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
        odds(a, b) => _mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
    }
}

impl Simd for Avx512 {
    const LANES: usize = 8;

    #[inline(never)]
    fn outlined<R>(work: impl FnOnce() -> R) -> R {
        // SAFETY: this type is reached only through `run`.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn splat(lane: u64) -> Self {
        // SAFETY: this type is reached only through `run`.
        Self(unsafe { _mm512_set1_epi64(lane as i64) })
    }

    #[inline(always)]
    fn table(bytes: [u8; 16]) -> Self {
        // SAFETY: this type is reached only through `run`, and the load is of the array's size.
        Self(unsafe { _mm512_broadcast_i32x4(_mm_loadu_si128(bytes.as_ptr().cast())) })
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller vouches for the memory.
        Self(unsafe { _mm512_loadu_si512(from.cast()) })
    }

    #[inline(always)]
    unsafe fn load_records<const WORDS: usize>(from: *const u8) -> [Self; 4] {
        let mut words = [Self::zero(); 4];
        for (index, word) in words[..WORDS].iter_mut().enumerate() {
            // SAFETY: the caller vouches for the memory.
            *word = unsafe { Self::load(from.add(index * Self::BYTES)) };
        }
        let [a, b, c, d] = words;
        match WORDS {
            1 => words,
            2 => [a.evens(b), a.odds(b), c, d],
            _ => {
                let [a, b, c, d] = [a.evens(b), a.odds(b), c.evens(d), c.odds(d)];
                [a.evens(c), b.evens(d), a.odds(c), b.odds(d)]
            }
        }
    }

    /// Plain loads: microcode updates have made the gather instructions slow on many CPUs.
    #[inline(always)]
    unsafe fn look_up_pairs(table: *const u8, offsets: &[u64]) -> [Self; 2] {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let at = |lane: usize| table.add(offsets[lane] as usize).cast();
            let even = _mm512_castsi256_si512(_mm256_loadu2_m128i(at(2), at(0)));
            let even = _mm512_inserti64x4::<1>(even, _mm256_loadu2_m128i(at(6), at(4)));
            let odd = _mm512_castsi256_si512(_mm256_loadu2_m128i(at(3), at(1)));
            let odd = _mm512_inserti64x4::<1>(odd, _mm256_loadu2_m128i(at(7), at(5)));
            [Self(_mm512_unpacklo_epi64(even, odd)), Self(_mm512_unpackhi_epi64(even, odd))]
        }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe { _mm512_storeu_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_pairs(self, second: Self, to: *mut u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
            let high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
            Self(_mm512_permutex2var_epi64(self.0, low, second.0)).store(to);
            Self(_mm512_permutex2var_epi64(self.0, high, second.0)).store(to.add(Self::BYTES));
        }
    }

    #[inline(always)]
    unsafe fn store_low(self, to: *mut u8, size: usize) {
        // SAFETY: each arm writes 8 × `size` bytes, which the caller vouches for.
        unsafe {
            match size {
                1 => _mm_storeu_si64(to, _mm512_cvtepi64_epi8(self.0)),
                2 => _mm_storeu_si128(to.cast(), _mm512_cvtepi64_epi16(self.0)),
                4 => _mm256_storeu_si256(to.cast(), _mm512_cvtepi64_epi32(self.0)),
                _ => self.store(to),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_float(self, to: *mut u8, size: usize) {
        // SAFETY: each arm writes 8 × `size` bytes, which the caller vouches for.
        unsafe {
            let single = _mm512_cvtpd_ps(_mm512_castsi512_pd(self.0));
            match size {
                2 => _mm_storeu_si128(
                    to.cast(),
                    _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(single),
                ),
                4 => _mm256_storeu_ps(to.cast(), single),
                _ => self.store(to),
            }
        }
    }

    #[inline(always)]
    fn top_bits8(self) -> u64 {
        // SAFETY: this type is reached only through `run`.
        unsafe { _mm512_movepi8_mask(self.0) }
    }

    #[inline(always)]
    fn nonzero_lanes(self) -> u8 {
        // SAFETY: this type is reached only through `run`.
        unsafe { _mm512_test_epi64_mask(self.0, self.0) }
    }

    #[inline(always)]
    fn nonzero16(self) -> u32 {
        // SAFETY: this type is reached only through `run`.
        unsafe { _mm512_test_epi16_mask(self.0, self.0) }
    }

    #[inline(always)]
    fn shuffle(bytes: [u8; 16], indices: [u8; 16]) -> [u8; 16] {
        // SAFETY: this type is reached only through `run`.
        unsafe { shuffle(bytes, indices) }
    }

    methods! {
        and_not(a, b) => _mm512_andnot_si512(b, a);
        add(a, b) => _mm512_add_epi64(a, b);
        sub(a, b) => _mm512_sub_epi64(a, b);
        shl_each(a, b) => _mm512_sllv_epi64(a, b);
        shr_each(a, b) => _mm512_srlv_epi64(a, b);
        eq(a, b) => _mm512_movm_epi64(_mm512_cmpeq_epi64_mask(a, b));
        gt(a, b) => _mm512_movm_epi64(_mm512_cmpgt_epi64_mask(a, b));
        choose(a, b, c) => _mm512_mask_blend_epi64(_mm512_movepi64_mask(a), c, b);
        add8(a, b) => _mm512_add_epi8(a, b);
        eq8(a, b) => _mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a, b));
        gt8(a, b) => _mm512_movm_epi8(_mm512_cmpgt_epi8_mask(a, b));
        min8(a, b) => _mm512_min_epu8(a, b);
        excess8(a, b) => _mm512_subs_epu8(a, b);
        sum8(a) => _mm512_sad_epu8(a, _mm512_setzero_si512());
        pick8(a, b) => _mm512_shuffle_epi8(a, b);
        dot8(a, b) => _mm512_maddubs_epi16(a, b);
        dot16(a, b) => _mm512_madd_epi16(a, b);
        add16(a, b) => _mm512_add_epi16(a, b);
        mul16(a, b) => _mm512_mullo_epi16(a, b);
        mul_high16(a, b) => _mm512_mulhi_epu16(a, b);
        excess16(a, b) => _mm512_subs_epu16(a, b);
        min32(a, b) => _mm512_min_epu32(a, b);
        mul32(a, b) => _mm512_mul_epu32(a, b);
        power_of_ten(a) => {
            let powers = EXACT_POWERS.as_ptr();
            let (low, high) = (_mm512_loadu_pd(powers), _mm512_loadu_pd(powers.add(8)));
            _mm512_castpd_si512(_mm512_permutex2var_pd(low, a, high))
        };
    }

    float_methods! { _mm512_castsi512_pd, _mm512_castpd_si512:
        fadd(a, b) => _mm512_add_pd(a, b);
        fsub(a, b) => _mm512_sub_pd(a, b);
        fmul(a, b) => _mm512_mul_pd(a, b);
        fdiv(a, b) => _mm512_div_pd(a, b);
        fmul_add(a, b, c) => _mm512_fmadd_pd(a, b, c);
        fmul_sub(a, b, c) => _mm512_fmsub_pd(a, b, c);
        fne(a, b) => _mm512_castsi512_pd(_mm512_movm_epi64(_mm512_cmp_pd_mask::<_CMP_NEQ_UQ>(a, b)));
        fgt(a, b) => _mm512_castsi512_pd(_mm512_movm_epi64(_mm512_cmp_pd_mask::<_CMP_NLE_UQ>(a, b)));
    }
}
