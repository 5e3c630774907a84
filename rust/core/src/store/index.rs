//! Where each chunk and each recipe is. It is never stored: the packs' own tables are the index.

use std::collections::hash_map::Entry;
use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Hash;
use super::pack::{self, PACK, Table};

/// An empty file with this ending says that the pack of the same name failed a read.
pub const DAMAGED: &str = "damaged";

#[derive(Clone)]
pub struct Pack {
    pub path: Arc<Path>,
    pub frame_start: u64,
    pub data_bytes: usize,
    /// An unsound pack is still read as a last resort, but nothing new relies on it.
    pub sound: bool,
}

#[derive(Clone)]
pub struct Place {
    pub pack: u32,
    pub range: Range<u32>,
}

/// Nearly everything has one place. Healing, and two writers at once, give some more.
#[derive(Clone, Default)]
pub struct Places {
    first: HashMap<Hash, Place>,
    more: HashMap<Hash, Vec<Place>>,
}

impl Places {
    fn extend(&mut self, pack: u32, items: Vec<(Hash, Range<u32>)>) {
        for (id, range) in items {
            match self.first.entry(id) {
                Entry::Vacant(entry) => drop(entry.insert(Place { pack, range })),
                Entry::Occupied(_) => self.more.entry(id).or_default().push(Place { pack, range }),
            }
        }
    }

    fn of(&self, id: &Hash) -> impl Iterator<Item = &Place> {
        let more = self.more.get(id).into_iter().flatten();
        self.first.get(id).into_iter().chain(more)
    }
}

#[derive(Clone, Default)]
pub struct Index {
    pub packs: Vec<Pack>,
    pub chunks: Places,
    pub recipes: Places,
}

impl Index {
    /// Brings it in step with the folder, reading only the tables of new packs.
    pub fn refresh(&mut self, folder: &Path) -> io::Result<()> {
        let mut paths: HashSet<PathBuf> = files_ending(folder, PACK)?.into_iter().collect();
        if !self.packs.iter().all(|pack| paths.contains(&*pack.path)) {
            *self = Self::default();
        }
        for pack in &self.packs {
            paths.remove(&*pack.path);
        }
        for path in paths {
            self.add(path)?;
        }
        let marks: HashSet<PathBuf> = files_ending(folder, DAMAGED)?.into_iter().collect();
        for pack in self.packs.iter_mut().filter(|_| !marks.is_empty()) {
            pack.sound &= !marks.contains(&pack.path.with_extension(DAMAGED));
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf) -> io::Result<()> {
        let (table, number) = (Table::read(&path)?, self.packs.len() as u32);
        self.chunks.extend(number, table.chunks);
        self.recipes.extend(number, table.recipes);
        self.packs.push(Pack {
            path: path.into(),
            frame_start: table.frame_start,
            data_bytes: table.data_bytes,
            sound: table.sound,
        });
        Ok(())
    }

    pub fn pack(&self, place: &Place) -> &Pack {
        &self.packs[place.pack as usize]
    }

    /// Those in sound packs come first.
    pub fn places<'a>(&'a self, of: &'a Places, id: &'a Hash) -> impl Iterator<Item = &'a Place> {
        let those = move |sound| {
            of.of(id)
                .filter(move |place| self.pack(place).sound == sound)
        };
        those(true).chain(those(false))
    }

    pub fn is_sound(&self, among: &Places, id: &Hash) -> bool {
        among.of(id).any(|place| self.pack(place).sound)
    }

    /// A content's chunks. One that is a single chunk has that chunk's hash, and needs no recipe.
    pub fn chunks_of(&self, id: &Hash) -> Vec<Hash> {
        let read = |place: &Place| pack::read_recipe(&self.pack(place).path, &place.range).ok();
        let recipe = self.places(&self.recipes, id).find_map(read);
        recipe.unwrap_or_else(|| vec![*id])
    }

    pub fn holds(&self, id: &Hash) -> bool {
        let is_sound = |chunk: &Hash| self.is_sound(&self.chunks, chunk);
        is_sound(id) || self.is_sound(&self.recipes, id) && self.chunks_of(id).iter().all(is_sound)
    }
}

pub fn files_ending(folder: &Path, ending: &str) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some(ending.as_ref()));
    Ok(paths)
}
