//! The few vector operations that the scanner needs, for each instruction set.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) const LANES: usize = 64;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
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

    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: a `Level` exists only for an instruction set that this processor has.
        unsafe {
            match self.0 {
                InstructionSet::Portable => kernel.run::<Portable>(),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Sse2 => kernel.run::<x86::Sse2>(),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx2 => x86::run_avx2(kernel),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx512 => x86::run_avx512(kernel),
                #[cfg(target_arch = "aarch64")]
                InstructionSet::Neon => kernel.run::<neon::Neon>(),
            }
        }
    }
}

/// A loop written once, and compiled for each instruction set.
pub(crate) trait Kernel {
    type Output;

    /// Must be `#[inline(always)]`, to be compiled with its caller's instruction set.
    ///
    /// # Safety
    /// The processor must have the instruction set of `B`.
    unsafe fn run<B: Block>(self) -> Self::Output;
}

/// 64 bytes in registers. Bit `n` of a mask speaks of byte `n`.
///
/// Holding a block proves that its instruction set is there.
pub(crate) trait Block: Copy {
    /// # Safety
    /// The processor must have this type's instruction set.
    unsafe fn load(bytes: &[u8; LANES]) -> Self;

    fn any_of<const N: usize>(self, wanted: [u8; N]) -> u64;

    /// The bytes that equal `value` in the bits of `care`.
    fn matching(self, care: u8, value: u8) -> u64;

    /// The bytes that are below `limit` once the bits of `flip` are inverted.
    fn below(self, flip: u8, limit: u8) -> u64;

    fn or(self, other: Self) -> Self;

    /// Bytes that may follow a backslash. It need not find them all.
    #[inline(always)]
    fn common_escapes(self) -> u64 {
        self.any_of(*b"\"\\nrt")
    }

    /// Which of the words are not zero.
    ///
    /// # Safety
    /// As for `load`.
    #[inline(always)]
    unsafe fn non_zero(words: &[u64; 64]) -> u64 {
        let flags = words.map(|word| u8::from(word != 0));
        // SAFETY: the caller's promise.
        unsafe { Self::load(&flags) }.any_of([1])
    }

    /// Writes `base` plus the place of each set bit. Later entries of `out` may be overwritten.
    ///
    /// # Safety
    /// As for `load`.
    #[inline(always)]
    unsafe fn write_places(mut mask: u64, base: u16, out: &mut [u16; LANES]) {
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
struct Portable([u8; LANES]);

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

    fn matching(self, care: u8, value: u8) -> u64 {
        self.mask(|byte| byte & care == value)
    }

    fn below(self, flip: u8, limit: u8) -> u64 {
        self.mask(|byte| byte ^ flip < limit)
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

/// Asks for the bytes some way after `bytes`. The processor's own prefetcher stops at each page.
#[inline(always)]
pub(crate) fn prefetch_ahead(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(4096).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = bytes;
}

/// The places of the set bits, lowest first.
#[inline(always)]
pub(crate) fn each_bit(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize % 64);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
