#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| recover_fast_fuzz::walker::check(input));
