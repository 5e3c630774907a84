//! Each target on seeded inputs, without a fuzzer.

#[path = "../../core/tests/scanner/generate.rs"]
mod generate;

use generate::Generator;

fn run(check: fn(&[u8]), count: u64, make: impl Fn(&mut Generator) -> Vec<u8>) {
    for seed in 0..count {
        let mut generator = Generator::new(seed);
        generator.lone_surrogates = true;
        let choices = generator.rng.u32(..).to_le_bytes();
        let input = [&choices[..], &make(&mut generator)].concat();
        let outcome = std::panic::catch_unwind(|| check(&input));
        assert!(outcome.is_ok(), "seed {seed}");
    }
}

fn line(generator: &mut Generator) -> Vec<u8> {
    let mut line = generator.object(0).into_bytes();
    if generator.rng.bool() {
        generator.mutate(&mut line);
    }
    line
}

#[test]
fn walker() {
    run(crate::walker::check, 2000, line);
}

#[test]
fn salvage() {
    run(crate::salvage::check, 2000, line);
}

#[test]
fn framing() {
    run(crate::framing::check, 300, |generator| generator.file(6));
}

#[test]
fn store() {
    run(crate::store::check, 100, line);
}
