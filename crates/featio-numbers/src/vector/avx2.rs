//! Four lanes, with AVX2.

use std::arch::x86_64::*;

use super::simd::{Job, Simd};
use super::x86::{bit_operators, float_methods, methods, shuffle};

/// # Safety
/// The CPU must have the features that `enabled` lists.
#[inline]
pub(super) unsafe fn run<J: Job>(job: J) -> J::Output {
    Avx2::outlined(
        #[inline(always)]
        || job.run::<Avx2>(),
    )
}

#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,popcnt")]
fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[derive(Clone, Copy)]
struct Avx2(__m256i);

bit_operators!(Avx2:
    BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256);

impl Simd for Avx2 {
    const LANES: usize = 4;

    #[inline(never)]
    fn outlined<R>(work: impl FnOnce() -> R) -> R {
        // SAFETY: this type is reached only through `run`.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn splat(lane: u64) -> Self {
        // SAFETY: this type is reached only through `run`.
        Self(unsafe { _mm256_set1_epi64x(lane as i64) })
    }

    #[inline(always)]
    fn table(bytes: [u8; 16]) -> Self {
        // SAFETY: this type is reached only through `run`, and the load is of the array's size.
        Self(unsafe { _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes.as_ptr().cast())) })
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        // SAFETY: the caller vouches for the memory.
        Self(unsafe { _mm256_loadu_si256(from.cast()) })
    }

    #[inline(always)]
    unsafe fn look_up_pairs(table: *const u8, offsets: &[u64]) -> [Self; 2] {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let at = |lane: usize| table.add(offsets[lane] as usize).cast();
            let even = _mm256_loadu2_m128i(at(2), at(0));
            let odd = _mm256_loadu2_m128i(at(3), at(1));
            [Self(_mm256_unpacklo_epi64(even, odd)), Self(_mm256_unpackhi_epi64(even, odd))]
        }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe { _mm256_storeu_si256(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_pairs(self, second: Self, to: *mut u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            _mm256_storeu2_m128i(
                to.add(32).cast(),
                to.cast(),
                _mm256_unpacklo_epi64(self.0, second.0),
            );
            let to = to.add(16);
            _mm256_storeu2_m128i(
                to.add(32).cast(),
                to.cast(),
                _mm256_unpackhi_epi64(self.0, second.0),
            );
        }
    }

    #[inline(always)]
    unsafe fn store_low(self, to: *mut u8, size: usize) {
        // SAFETY: each arm writes 4 × `size` bytes, which the caller vouches for.
        unsafe {
            let low =
                _mm256_permutevar8x32_epi32(self.0, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0));
            let low = _mm256_castsi256_si128(low);
            match size {
                1 => _mm_storeu_si32(to, _mm_shuffle_epi8(low, _mm_set1_epi32(0x0C08_0400))),
                2 => _mm_storeu_si64(
                    to,
                    _mm_shuffle_epi8(low, _mm_set1_epi64x(0x0D0C_0908_0504_0100)),
                ),
                4 => _mm_storeu_si128(to.cast(), low),
                _ => self.store(to),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_float(self, to: *mut u8, size: usize) {
        // SAFETY: each arm writes 4 × `size` bytes, which the caller vouches for.
        unsafe {
            let single = _mm256_cvtpd_ps(_mm256_castsi256_pd(self.0));
            match size {
                2 => _mm_storeu_si64(to, _mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(single)),
                4 => _mm_storeu_ps(to.cast(), single),
                _ => self.store(to),
            }
        }
    }

    #[inline(always)]
    fn top_bits8(self) -> u64 {
        // SAFETY: this type is reached only through `run`.
        u64::from(unsafe { _mm256_movemask_epi8(self.0) } as u32)
    }

    #[inline(always)]
    fn nonzero_lanes(self) -> u8 {
        // SAFETY: this type is reached only through `run`.
        (unsafe { _mm256_movemask_pd(_mm256_castsi256_pd(self.eq(Self::zero()).0)) } ^ 0xF) as u8
    }

    #[inline(always)]
    fn nonzero16(self) -> u32 {
        // SAFETY: this type is reached only through `run`.
        unsafe {
            let zeros = _mm256_cmpeq_epi16(self.0, _mm256_setzero_si256());
            let (low, high) = (_mm256_castsi256_si128(zeros), _mm256_extracti128_si256::<1>(zeros));
            _mm_movemask_epi8(_mm_packs_epi16(low, high)) as u32 ^ 0xFFFF
        }
    }

    #[inline(always)]
    fn shuffle(bytes: [u8; 16], indices: [u8; 16]) -> [u8; 16] {
        // SAFETY: this type is reached only through `run`.
        unsafe { shuffle(bytes, indices) }
    }

    methods! {
        and_not(a, b) => _mm256_andnot_si256(b, a);
        add(a, b) => _mm256_add_epi64(a, b);
        sub(a, b) => _mm256_sub_epi64(a, b);
        shl_each(a, b) => _mm256_sllv_epi64(a, b);
        shr_each(a, b) => _mm256_srlv_epi64(a, b);
        eq(a, b) => _mm256_cmpeq_epi64(a, b);
        gt(a, b) => _mm256_cmpgt_epi64(a, b);
        add8(a, b) => _mm256_add_epi8(a, b);
        eq8(a, b) => _mm256_cmpeq_epi8(a, b);
        gt8(a, b) => _mm256_cmpgt_epi8(a, b);
        min8(a, b) => _mm256_min_epu8(a, b);
        excess8(a, b) => _mm256_subs_epu8(a, b);
        sum8(a) => _mm256_sad_epu8(a, _mm256_setzero_si256());
        pick8(a, b) => _mm256_shuffle_epi8(a, b);
        dot8(a, b) => _mm256_maddubs_epi16(a, b);
        dot16(a, b) => _mm256_madd_epi16(a, b);
        add16(a, b) => _mm256_add_epi16(a, b);
        mul16(a, b) => _mm256_mullo_epi16(a, b);
        mul_high16(a, b) => _mm256_mulhi_epu16(a, b);
        excess16(a, b) => _mm256_subs_epu16(a, b);
        min32(a, b) => _mm256_min_epu32(a, b);
        mul32(a, b) => _mm256_mul_epu32(a, b);
        power_of_ten(a) => {
            // The low 32 bits of these powers are zero, so eight of them fit in one vector.
            let [p0, p1, p2, p3, p4, p5, p6, p7] =
                [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7].map(|p: f64| (p.to_bits() >> 32) as i32);
            let small = _mm256_permutevar8x32_epi32(_mm256_setr_epi32(p0, p1, p2, p3, p4, p5, p6, p7), a);
            let eighth = _mm256_castsi256_pd(_mm256_slli_epi64::<60>(a));
            let large = _mm256_blendv_pd(_mm256_set1_pd(1.0), _mm256_set1_pd(1e8), eighth);
            _mm256_castpd_si256(_mm256_mul_pd(_mm256_castsi256_pd(_mm256_slli_epi64::<32>(small)), large))
        };
    }

    float_methods! { _mm256_castsi256_pd, _mm256_castpd_si256:
        choose(a, b, c) => _mm256_blendv_pd(c, b, a);
        fadd(a, b) => _mm256_add_pd(a, b);
        fsub(a, b) => _mm256_sub_pd(a, b);
        fmul(a, b) => _mm256_mul_pd(a, b);
        fdiv(a, b) => _mm256_div_pd(a, b);
        fmul_add(a, b, c) => _mm256_fmadd_pd(a, b, c);
        fmul_sub(a, b, c) => _mm256_fmsub_pd(a, b, c);
        fne(a, b) => _mm256_cmp_pd::<_CMP_NEQ_UQ>(a, b);
        fgt(a, b) => _mm256_cmp_pd::<_CMP_NLE_UQ>(a, b);
    }
}
