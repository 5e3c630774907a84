//! Seeded JSON, spelled in every way that the grammar allows, and damage for it.

use fastrand::Rng;

const KEYS: [&str; 9] = [
    "id",
    "type",
    "items",
    "inner",
    "",
    "exactly_16_bytes",
    "a_key_longer_than_sixteen_bytes",
    "a_key_longer_than_sixteen_bytez",
    "idx",
];

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub struct Generator {
    pub rng: Rng,
    /// Without white space or needless escapes, as clients write. That has a fast path.
    compact: bool,
    pub lone_surrogates: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            compact: !seed.is_multiple_of(3),
            lone_surrogates: false,
        }
    }

    pub fn object(&mut self, depth: usize) -> String {
        let mut keys = KEYS;
        self.rng.shuffle(&mut keys);
        let members = keys[..self.rng.usize(..=keys.len())].iter().map(|key| {
            let key = match !self.compact && self.rng.u8(..20) == 0 {
                true => key.replace('i', "\\u0069"),
                false => key.to_string(),
            };
            let (before, after) = (self.space(), self.space());
            format!("{before}\"{key}\"{after}:{}", self.value(depth + 1))
        });
        format!(
            "{{{}{}}}",
            members.collect::<Vec<_>>().join(","),
            self.space()
        )
    }

    pub fn value(&mut self, depth: usize) -> String {
        let value = match self.rng.u8(..if depth < 4 { 10 } else { 7 }) {
            0 => pick(&mut self.rng, &["true", "false", "null"]).into(),
            1 => self.number(),
            2 => pick(
                &mut self.rng,
                &["\"a\"", "\"b\"", "\"\"", "\"\\u0061\""][..4 - usize::from(self.compact)],
            )
            .into(),
            3..7 => self.string(),
            7 => self.object(depth),
            _ => {
                let elements: Vec<_> = (0..self.rng.u8(..4))
                    .map(|_| match self.rng.bool() {
                        true => self.object(depth + 1),
                        false => self.value(depth + 1),
                    })
                    .collect();
                format!("[{}{}]", elements.join(","), self.space())
            }
        };
        format!("{}{value}{}", self.space(), self.space())
    }

    fn space(&mut self) -> &'static str {
        match self.compact {
            true => "",
            false => pick(&mut self.rng, &["", "", "", " ", "\t", " \r "]),
        }
    }

    fn number(&mut self) -> String {
        let whole = ["0", "7", "12345678", "-0", "-1234567890123456789012"];
        let parts: [&[&str]; 3] = [
            &whole,
            &["", "", ".5", ".00000000"],
            &["", "", "e5", "E-07"],
        ];
        parts.map(|part| pick(&mut self.rng, part)).concat()
    }

    fn string(&mut self) -> String {
        let pieces = [
            "word ",
            "{",
            "}{",
            "[1,",
            ":",
            "\\\"",
            "\\\\",
            "\\n",
            "\\t",
            "\\r",
            "\\b",
            "\\f",
            "\\u00e9",
            "\\u001B",
            "\\ud83d\\ude00",
            "é",
            "性能",
            "🛒",
            "\u{7f}",
            "\\\\u12",
            "{\\\"id\\\":1}",
        ];
        let mut text = String::from('"');
        for _ in 0..self.rng.usize(..6) {
            let repeats = match self.rng.u16(..400) {
                0 => self.rng.usize(..3000),
                1..20 => self.rng.usize(..100),
                _ => 1,
            };
            let piece = match self.rng.u8(..30) {
                0 if self.lone_surrogates => "\\ud83d",
                1 if !self.compact => "\\/",
                _ => pick(&mut self.rng, &pieces),
            };
            text += &piece.repeat(repeats);
        }
        text + "\""
    }

    /// Changes, adds or removes a few bytes. Never adds a line feed.
    pub fn mutate(&mut self, line: &mut Vec<u8>) {
        let bytes = b"\"\"\\\\{}[]:,, \t\r\0\x1f\x80\xc3\xff0-.eEutfn/x";
        for _ in 0..self.rng.usize(1..3) {
            let (at, byte) = (self.rng.usize(..=line.len()), pick(&mut self.rng, bytes));
            match self.rng.u8(..7) {
                0 => line.truncate(at),
                1 | 2 if at < line.len() => drop(line.remove(at)),
                3 | 4 if at < line.len() => line[at] = byte,
                _ => line.insert(at, byte),
            }
        }
    }

    /// Mostly records, among blank, glued and mutated lines.
    pub fn file(&mut self, lines: usize) -> Vec<u8> {
        let mut file = Vec::from(pick(&mut self.rng, &["", "", "\u{feff}"]));
        for _ in 0..lines {
            let mut line = self.object(0).into_bytes();
            match self.rng.u8(..20) {
                0 => line.clear(),
                1 => line.extend(self.object(0).bytes()),
                2 | 3 => self.mutate(&mut line),
                _ => {}
            }
            file.extend(line);
            file.extend(pick(&mut self.rng, &["\n", "\n", "\r\n"]).bytes());
        }
        file.truncate(file.len() - pick(&mut self.rng, &[0, 0, 1, 9]).min(file.len()));
        file
    }
}
