use fastrand::Rng;
use recover_fast_core::search::{FileFilter, Query};
use recover_fast_core::vector::Level;
use tempfile::TempDir;

use crate::generate::pick;
use crate::support::{idle_file, tunings};

/// `text` as some JSON writer might spell it.
fn spelled(rng: &mut Rng, text: &str) -> String {
    let spell = |character: char| match rng.u8(..12) {
        0 | 1 => {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            let upper = rng.bool();
            let escape = |unit| {
                if upper {
                    format!("\\u{unit:04X}")
                } else {
                    format!("\\u{unit:04x}")
                }
            };
            units.map(escape).collect()
        }
        2 if character == '/' => "\\/".into(),
        _ => {
            let quoted = serde_json::to_string(&character).unwrap();
            quoted[1..quoted.len() - 1].to_owned()
        }
    };
    text.chars().map(spell).collect()
}

#[test]
fn the_prefilter_never_misses_a_match_and_does_filter() {
    let alphabet: Vec<char> = "abksKS17 .\"\\/\n\t<éÉрРσΣ性能🛒".chars().collect();
    let patterns = [
        "(ab|ks)+1",
        "[a-c]7\\s",
        "é.?σ",
        "a|性",
        "^b\\d",
        "(?i)Р{2}",
        "a*",
    ];
    let (mut matched, mut filtered) = (0, 0);
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let length = rng.usize(1..120);
        let characters: Vec<char> = (0..length).map(|_| pick(&mut rng, &alphabet)).collect();
        let text: String = characters.iter().collect();
        let part = characters[rng.usize(..length)..]
            .iter()
            .take(pick(&mut rng, &[1, 2, 5, 50]));
        let (pattern, is_regex) = match seed % 4 {
            0 => (pick(&mut rng, &patterns).to_owned(), true),
            1 => (part.collect::<String>().to_lowercase(), false),
            2 => (part.rev().collect(), false),
            _ => (part.collect(), false),
        };
        let raw = spelled(&mut rng, &text);
        for level in Level::available() {
            let query = Query::new(&pattern, is_regex, None, level).unwrap();
            let passes = query
                .prefilter
                .as_ref()
                .is_none_or(|f| f.passes(raw.as_bytes()));
            let matches = query.find(&text).is_some();
            assert!(passes || !matches, "{level:?} {pattern:?} in {raw}");
            matched += usize::from(matches);
            filtered += usize::from(!passes);
        }
    }
    assert!(matched > 1000 && filtered > 100, "{matched} {filtered}");
}

#[test]
fn a_needle_is_found_across_every_buffer_window_and_part_boundary() {
    let folder = TempDir::new().unwrap();
    let places = (0..12).flat_map(|back| [12, 4099, 65536, 70_001].map(|edge| edge - back));
    let mut paths: Vec<_> = places
        .map(|at| {
            let mut bytes = vec![b'.'; 140_000];
            bytes[at..at + 10].copy_from_slice(b"Quokkaflux");
            idle_file(&folder, &format!("{at}.jsonl"), &bytes)
        })
        .collect();
    let compressed = zstd::encode_all(&b"a quokkaflux"[..], 1).unwrap();
    paths.push(idle_file(&folder, "a.jsonl.zst", &compressed));
    paths.push(folder.path().join("unreadable, so it may match"));
    paths.push(idle_file(
        &folder,
        "without.jsonl",
        &b"quokkaflu ".repeat(9000),
    ));
    let mut expected = vec![true; paths.len() - 1];
    expected.push(false);

    for tuning in tunings().into_iter().filter(|t| t.read_bytes > 7) {
        let query = Query::new("quokkaflux", false, None, tuning.level).unwrap();
        let filter = FileFilter::new(query.prefilter.unwrap(), u64::MAX, tuning, 2);
        let names = || paths.iter().map(|path| path.clone().into_os_string());
        filter.start(names().rev().step_by(2).collect());
        let verdicts = filter.verdicts(names().collect());
        assert_eq!(verdicts, expected, "{tuning:?}");
    }
}

#[test]
fn case_matters_only_if_the_pattern_has_a_capital_of_its_own() {
    let finds = |pattern, is_regex, text| {
        let query = Query::new(pattern, is_regex, None, Level::best()).unwrap();
        query.find(text)
    };
    assert_eq!(finds("café", false, "性能 CAFÉ"), Some(3..7));
    assert_eq!(finds("Café", false, "CAFÉ"), None);
    assert_eq!(finds(r"a\Wb", true, "A B"), Some(0..3));
    assert_eq!(finds("a.b", false, "a b"), None);
}
