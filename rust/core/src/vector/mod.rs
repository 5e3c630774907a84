//! The few vector operations that the scanner needs, for each instruction set.

#[cfg(target_arch = "aarch64")]
pub(crate) mod neon;
#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;

pub(crate) const LANES: usize = 64;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(pub(crate) InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Sse2,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Level {
    /// Every level that can run here, slowest first.
    pub fn available() -> Vec<Level> {
        let mut sets = vec![InstructionSet::Portable];
        #[cfg(target_arch = "x86_64")]
        sets.extend(x86::available());
        #[cfg(target_arch = "aarch64")]
        sets.extend([InstructionSet::Neon]);
        sets.into_iter().map(Level).collect()
    }

    pub fn best() -> Level {
        Self::available()
            .pop()
            .unwrap_or(Level(InstructionSet::Portable))
    }

    pub fn name(self) -> String {
        format!("{:?}", self.0).to_lowercase()
    }
}

/// 64 bytes in registers. Bit `n` of a mask speaks of byte `n`.
///
/// Only `load` is unsafe: holding a block proves that its instruction set is there.
pub(crate) trait Block: Copy {
    /// # Safety
    /// The processor must have this type's instruction set.
    unsafe fn load(bytes: &[u8; LANES]) -> Self;

    fn any_of<const N: usize>(self, wanted: [u8; N]) -> u64;

    /// The bytes below 0x20.
    fn controls(self) -> u64;

    /// Writes `base` plus the place of each set bit. Later entries of `out` may be overwritten.
    #[inline(always)]
    fn write_places(self, mut mask: u64, base: u16, out: &mut [u16; LANES]) {
        // In groups, because a branch for each bit would be mispredicted once a block.
        for group in out.chunks_exact_mut(8) {
            if mask == 0 {
                break;
            }
            for place in group {
                *place = base + mask.trailing_zeros() as u16;
                mask &= mask.wrapping_sub(1);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Portable([u8; LANES]);

impl Portable {
    fn mask(self, test: impl Fn(u8) -> bool) -> u64 {
        let bits = self.0.iter().rev();
        bits.fold(0, |mask, &byte| mask << 1 | u64::from(test(byte)))
    }
}

impl Block for Portable {
    unsafe fn load(bytes: &[u8; LANES]) -> Self {
        Self(*bytes)
    }

    fn any_of<const N: usize>(self, wanted: [u8; N]) -> u64 {
        self.mask(|byte| wanted.contains(&byte))
    }

    fn controls(self) -> u64 {
        self.mask(|byte| byte < 0x20)
    }
}
