//! Freeing the space of contents that are no longer wanted.

use std::fs;
use std::io;
use std::path::Path;

use foldhash::HashSet;

use super::index::{DAMAGED, Index, Pack, Place};
use super::pack::{self, Draft, Effort, FRAME_BYTES, Table};
use super::reading::Frames;
use super::{Hash, sync_folder};

/// Copies what is wanted out of each pack that also holds something else, then deletes the pack.
pub fn keep_only(folder: &Path, index: &Index, contents: &[Hash]) -> io::Result<()> {
    let chunks = contents.iter().flat_map(|id| index.chunks_of(id));
    let wanted: HashSet<Hash> = chunks.chain(contents.iter().copied()).collect();
    let (mut draft, mut spent) = (Draft::default(), Vec::new());
    for (number, pack) in index.packs.iter().enumerate() {
        let mut table = Table::read(&pack.path)?;
        let held = table.chunks.len() + table.recipes.len();
        let is_needed =
            |among, id: &Hash| wanted.contains(id) && (pack.sound || !index.is_sound(among, id));
        table.chunks.retain(|(id, _)| is_needed(&index.chunks, id));
        table
            .recipes
            .retain(|(id, _)| is_needed(&index.recipes, id));
        let needed = table.chunks.len() + table.recipes.len();
        // Damage is left for someone to look at, as long as anything may depend on it.
        let stays = !contents.is_empty() && (needed == held || needed > 0 && !pack.sound);
        let Some(mut kept) = (!stays).then(|| copy(pack, number as u32, table)).flatten() else {
            continue;
        };
        if draft.size() + kept.size() > FRAME_BYTES {
            replace(folder, &mut draft, &mut spent)?;
        }
        match needed {
            0 => remove(pack)?,
            _ => spent.push(pack),
        }
        draft.take_from(&mut kept);
    }
    replace(folder, &mut draft, &mut spent)
}

fn copy(pack: &Pack, number: u32, table: Table) -> Option<Draft> {
    let (mut draft, frames) = (Draft::default(), Frames::default());
    for (id, range) in table.chunks {
        let place = Place {
            pack: number,
            range,
        };
        frames
            .chunk(pack, &place, &id, |bytes| draft.add_chunk(id, bytes))
            .then_some(())?;
    }
    for (id, range) in table.recipes {
        draft.add_recipe(id, pack::read_recipe(&pack.path, &range).ok()?);
    }
    Some(draft)
}

fn replace(folder: &Path, draft: &mut Draft, spent: &mut Vec<&Pack>) -> io::Result<()> {
    if let Some(pack) = draft.write(folder, Effort::Thorough)? {
        pack.finish()?;
    }
    sync_folder(folder)?;
    spent.drain(..).try_for_each(remove)
}

fn remove(pack: &Pack) -> io::Result<()> {
    fs::remove_file(&pack.path)?;
    drop(fs::remove_file(pack.path.with_extension(DAMAGED)));
    Ok(())
}
