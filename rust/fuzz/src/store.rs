//! The store gives back what went in. Damaged, it gives that or an error, and adding heals it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use recover_fast_core::pool::Progress;
use recover_fast_core::store::{Effort, Hash, Input, Store, to_hex};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::split_choices;

pub fn check(input: &[u8]) {
    let ([size, wounds, way, victim], rest) = split_choices(input);
    let (wounds, text) = rest.split_at(rest.len().min(wounds % 4 * 4));
    let contents = contents(text, size);
    let folder = TempDir::new().unwrap();
    let open = || Store::open(folder.path().into(), Effort::Quick);

    let store = open().unwrap();
    let ids: Vec<Hash> = contents.chunks(2).flat_map(|c| add(&store, c)).collect();
    let mut kept: Vec<_> = ids.iter().zip(&contents).collect();
    if way & 1 != 0 {
        kept.remove(victim % kept.len());
        let wanted: Vec<Hash> = kept.iter().map(|(id, _)| **id).collect();
        store.keep_only(&wanted).unwrap();
    }
    for (id, content) in &kept {
        assert!(store.holds(id));
        assert!(read(&store, id).unwrap() == **content);
    }

    let is_forged = way & 2 != 0;
    damage(folder.path(), victim, wounds, is_forged);
    let store = match open() {
        Err(error) if is_forged && error.kind() == io::ErrorKind::Unsupported => return,
        opened => opened.unwrap(),
    };
    let failed = store.damaged(&ids, &Progress::default()).unwrap();
    for (id, content) in ids.iter().zip(&contents) {
        match read(&store, id) {
            Ok(bytes) => assert!(bytes == *content, "wrong bytes"),
            Err(_) => assert!(failed.contains(id), "passed its check, but cannot be read"),
        }
    }
    if !is_forged {
        add(&store, &contents);
        store.keep_only(&ids).unwrap();
        for (id, content) in ids.iter().zip(&contents) {
            assert!(read(&store, id).expect("not healed") == *content);
        }
    }
}

/// The text, and a file made from it that grows and is edited, so that chunks are shared.
fn contents(text: &[u8], size: usize) -> Vec<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(size as u64);
    let mut file = text.to_vec();
    while file.len() < size.saturating_sub(200) * 6000 {
        file.extend(rng.u64(..).to_le_bytes().repeat(16));
    }
    let grown = [&file, text].concat();
    let edited = [text, &file[file.len() / 3..]].concat();
    vec![file, text.to_vec(), grown, edited]
}

fn add(store: &Store, contents: &[Vec<u8>]) -> Vec<Hash> {
    let inputs: Vec<_> = contents.iter().map(|bytes| Input::Bytes(bytes)).collect();
    let outcomes = store.add(&inputs, &Progress::default()).unwrap();
    let ids: Vec<Hash> = outcomes.into_iter().map(|o| o.unwrap().id).collect();
    for (id, content) in ids.iter().zip(contents) {
        assert_eq!(*id, Hash::from(Sha256::digest(content)));
    }
    ids
}

fn read(store: &Store, id: &Hash) -> io::Result<Vec<u8>> {
    let (mut content, mut whole, mut piece) = (store.read(*id), Vec::new(), Vec::new());
    while content.next_piece(&mut piece)? {
        whole.extend(&piece);
    }
    Ok(whole)
}

/// Each wound is four bytes: its kind, its place and a value. A forger also renames the pack to
/// match its table.
fn damage(folder: &Path, victim: usize, wounds: &[u8], is_forged: bool) {
    let paths = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path());
    let is_pack = |path: &PathBuf| path.extension() == Some("pack".as_ref());
    let packs = paths.filter(is_pack).map(|p| (fs::read(&p).unwrap(), p));
    let mut packs: Vec<_> = packs.collect();
    // Names, and the 32 bytes that a pack starts with, differ from run to run.
    packs.sort_by(|one, other| one.0[32..].cmp(&other.0[32..]));
    let (mut bytes, mut path) = packs.swap_remove(victim % packs.len());
    fs::remove_file(&path).unwrap();
    for &[kind, low, high, value] in wounds.as_chunks().0 {
        let Some(at) = usize::from(u16::from_le_bytes([low, high])).checked_rem(bytes.len()) else {
            return;
        };
        let end = bytes.len().min(at + usize::from(value));
        match kind % 6 {
            0 => bytes[at] ^= value,
            1 => bytes.truncate(at),
            2 => bytes[at..end].fill(0),
            3 => bytes.insert(at, value),
            4 => drop(bytes.drain(at..end)),
            _ => bytes[at..end].fill(0xff),
        }
    }
    if let Some(&[_, _, _, _, a, b, c, d]) = bytes.first_chunk().filter(|_| is_forged) {
        let table = bytes
            .len()
            .min(8 + u32::from_le_bytes([a, b, c, d]) as usize);
        path.set_file_name(to_hex(&Sha256::digest(&bytes[..table]).into()) + ".pack");
    }
    fs::write(path, bytes).unwrap();
}
