use std::arch::x86_64::*;

use super::{Block, InstructionSet, Kernel, LANES};

/// Each set comes with the features that its `#[target_feature]` function enables.
pub(super) fn available() -> Vec<InstructionSet> {
    let avx2 = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt");
    // VBMI2 also rules out the early processors that slow down when AVX-512 is used.
    let avx512 = avx2
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2");
    let mut sets = vec![InstructionSet::Sse2];
    sets.extend(avx2.then_some(InstructionSet::Avx2));
    sets.extend(avx512.then_some(InstructionSet::Avx512));
    sets
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
pub(super) fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function can only be called where there is AVX2.
    unsafe { kernel.run::<Avx2>() }
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,popcnt")]
pub(super) fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function can only be called where there is AVX-512.
    unsafe { kernel.run::<Avx512>() }
}

/// SSE2 and AVX2 differ only in width and in the names of their instructions.
macro_rules! block_of_registers {
    ($name:ident: [$register:ty; $count:literal],
     $splat:ident, $equal:ident, $or:ident, $and:ident, $xor:ident, $greater:ident, $bits:ident) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name([$register; $count]);

        impl Block for $name {
            #[inline(always)]
            unsafe fn load(bytes: &[u8; LANES]) -> Self {
                // SAFETY: the registers are 64 bytes in all, and any bits are valid in them.
                Self(unsafe {
                    bytes
                        .as_ptr()
                        .cast::<[$register; $count]>()
                        .read_unaligned()
                })
            }

            #[inline(always)]
            fn any_of<const N: usize>(self, wanted: [u8; N]) -> u64 {
                let mut mask = 0;
                for (part, bytes) in self.0.into_iter().enumerate() {
                    // SAFETY: `load` was promised this instruction set.
                    let bits = unsafe {
                        let mut hits = $splat(0);
                        for byte in wanted {
                            hits = $or(hits, $equal(bytes, $splat(byte as i8)));
                        }
                        $bits(hits)
                    };
                    mask |= u64::from(bits as u32) << (part * LANES / $count);
                }
                mask
            }

            #[inline(always)]
            fn matching(self, care: u8, value: u8) -> u64 {
                let mut mask = 0;
                for (part, bytes) in self.0.into_iter().enumerate() {
                    // SAFETY: `load` was promised this instruction set.
                    let bits = unsafe {
                        $bits($equal($and(bytes, $splat(care as i8)), $splat(value as i8)))
                    };
                    mask |= u64::from(bits as u32) << (part * LANES / $count);
                }
                mask
            }

            #[inline(always)]
            fn or(mut self, other: Self) -> Self {
                for (own, other) in self.0.iter_mut().zip(other.0) {
                    // SAFETY: `load` was promised this instruction set.
                    *own = unsafe { $or(*own, other) };
                }
                self
            }

            #[inline(always)]
            fn below(self, flip: u8, limit: u8) -> u64 {
                let mut mask = 0;
                // The comparison is signed; inverting the top bit of both sides makes it unsigned.
                let (flip, limit) = ((flip ^ 0x80) as i8, (limit ^ 0x80) as i8);
                for (part, bytes) in self.0.into_iter().enumerate() {
                    // SAFETY: `load` was promised this instruction set.
                    let bits = unsafe { $bits($greater($splat(limit), $xor(bytes, $splat(flip)))) };
                    mask |= u64::from(bits as u32) << (part * LANES / $count);
                }
                mask
            }
        }
    };
}

block_of_registers!(Sse2: [__m128i; 4],
    _mm_set1_epi8, _mm_cmpeq_epi8, _mm_or_si128, _mm_and_si128, _mm_xor_si128, _mm_cmpgt_epi8, _mm_movemask_epi8);
block_of_registers!(Avx2: [__m256i; 2],
    _mm256_set1_epi8, _mm256_cmpeq_epi8, _mm256_or_si256, _mm256_and_si256,
    _mm256_xor_si256, _mm256_cmpgt_epi8, _mm256_movemask_epi8);

#[derive(Clone, Copy)]
pub(super) struct Avx512(__m512i);

const PLACES: [u8; LANES] = {
    let mut places = [0; LANES];
    let mut place = 0;
    while place < LANES {
        places[place] = place as u8;
        place += 1;
    }
    places
};

impl Block for Avx512 {
    #[inline(always)]
    unsafe fn load(bytes: &[u8; LANES]) -> Self {
        // SAFETY: 64 readable bytes, and the caller promises the instruction set.
        Self(unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) })
    }

    #[inline(always)]
    fn any_of<const N: usize>(self, wanted: [u8; N]) -> u64 {
        let mut mask = 0;
        for byte in wanted {
            // SAFETY: `load` was promised this instruction set.
            mask |= unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) };
        }
        mask
    }

    #[inline(always)]
    fn matching(self, care: u8, value: u8) -> u64 {
        // SAFETY: `load` was promised this instruction set.
        let kept = unsafe { _mm512_and_si512(self.0, _mm512_set1_epi8(care as i8)) };
        Self(kept).any_of([value])
    }

    #[inline(always)]
    fn below(self, flip: u8, limit: u8) -> u64 {
        // SAFETY: `load` was promised this instruction set.
        unsafe {
            let flipped = _mm512_xor_si512(self.0, _mm512_set1_epi8(flip as i8));
            _mm512_cmplt_epu8_mask(flipped, _mm512_set1_epi8(limit as i8))
        }
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        // SAFETY: `load` was promised this instruction set.
        Self(unsafe { _mm512_or_si512(self.0, other.0) })
    }

    #[inline(always)]
    fn common_escapes(self) -> u64 {
        // A byte is one of them if the table holds that same byte at its low six bits.
        const TABLE: [u8; LANES] = {
            let (mut table, escapes, mut next) = ([b'n'; LANES], b"\"\\nrtf", 0);
            while next < escapes.len() {
                table[escapes[next] as usize % LANES] = escapes[next];
                next += 1;
            }
            table
        };
        // SAFETY: `load` was promised this instruction set.
        unsafe {
            let entries = _mm512_permutexvar_epi8(self.0, Self::load(&TABLE).0);
            _mm512_cmpeq_epi8_mask(self.0, entries)
        }
    }

    #[inline(always)]
    unsafe fn non_zero(words: &[u64; 64]) -> u64 {
        let mut masks = [0; 8];
        for (mask, words) in masks.iter_mut().zip(words.as_chunks::<8>().0) {
            // SAFETY: the caller's promise, and 64 readable bytes.
            *mask = unsafe {
                let words = _mm512_loadu_si512(words.as_ptr().cast());
                _mm512_test_epi64_mask(words, words)
            };
        }
        u64::from_le_bytes(masks)
    }

    #[inline(always)]
    unsafe fn write_places(mask: u64, base: u16, out: &mut [u16; LANES]) {
        // SAFETY: the caller's promise, and each store lies inside `out`.
        unsafe {
            let places = _mm512_maskz_compress_epi8(mask, Self::load(&PLACES).0);
            // Nearly always enough, and a wider store would span two cache lines every time.
            let first = _mm256_cvtepu8_epi16(_mm512_castsi512_si128(places));
            let first = _mm256_add_epi16(first, _mm256_set1_epi16(base as i16));
            _mm256_storeu_si256(out.as_mut_ptr().cast(), first);
            if mask.count_ones() > 16 {
                let places: [u8; LANES] = std::mem::transmute(places);
                *out = places.map(|place| base + u16::from(place));
            }
        }
    }
}
