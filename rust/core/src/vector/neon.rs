use std::arch::aarch64::*;

use super::{Block, LANES};

#[derive(Clone, Copy)]
pub(super) struct Neon([uint8x16_t; 4]);

/// NEON has no instruction for this: weigh each lane by its bit, then add neighbours up.
#[inline(always)]
fn to_mask(hits: [uint8x16_t; 4]) -> u64 {
    // SAFETY: every aarch64 target has NEON.
    unsafe {
        let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
        let [a, b, c, d] = hits.map(|lanes| vandq_u8(lanes, weights));
        let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
        vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)))
    }
}

impl Block for Neon {
    #[inline(always)]
    unsafe fn load(bytes: &[u8; LANES]) -> Self {
        // SAFETY: 64 readable bytes.
        let uint8x16x4_t(a, b, c, d) = unsafe { vld1q_u8_x4(bytes.as_ptr()) };
        Self([a, b, c, d])
    }

    #[inline(always)]
    fn any_of<const N: usize>(self, wanted: [u8; N]) -> u64 {
        // SAFETY: every aarch64 target has NEON.
        to_mask(self.0.map(|bytes| unsafe {
            let hit = |hits, &byte| vorrq_u8(hits, vceqq_u8(bytes, vdupq_n_u8(byte)));
            wanted.iter().fold(vdupq_n_u8(0), hit)
        }))
    }

    #[inline(always)]
    fn matching(self, care: u8, value: u8) -> u64 {
        // SAFETY: every aarch64 target has NEON.
        to_mask(
            self.0.map(|bytes| unsafe {
                vceqq_u8(vandq_u8(bytes, vdupq_n_u8(care)), vdupq_n_u8(value))
            }),
        )
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        // SAFETY: every aarch64 target has NEON.
        Self([0, 1, 2, 3].map(|part| unsafe { vorrq_u8(self.0[part], other.0[part]) }))
    }

    #[inline(always)]
    fn below(self, flip: u8, limit: u8) -> u64 {
        // SAFETY: every aarch64 target has NEON.
        to_mask(
            self.0.map(|bytes| unsafe {
                vcltq_u8(veorq_u8(bytes, vdupq_n_u8(flip)), vdupq_n_u8(limit))
            }),
        )
    }
}
