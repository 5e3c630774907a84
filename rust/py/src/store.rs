//! The de-duplicating store.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use recover_fast_core::pool::{Progress, locked};
use recover_fast_core::source::describe;
use recover_fast_core::store::{self, Effort, Hash, Input, NotStored, Outcome, from_hex, to_hex};

use crate::filesystem::with_errno;
use crate::{Packed, invalid, on_threads};

type Watcher = Option<Py<PyAny>>;

#[pyclass(frozen)]
pub struct Store(store::Store);

#[pymethods]
impl Store {
    #[new]
    fn new(py: Python, folder: PathBuf, quick: bool) -> PyResult<Self> {
        let effort = if quick {
            Effort::Quick
        } else {
            Effort::Thorough
        };
        py.detach(|| store::Store::open(folder, effort))
            .map(Self)
            .map_err(with_errno)
    }

    fn add_files<'py>(
        &self,
        py: Python<'py>,
        paths: Vec<PathBuf>,
        progress: Watcher,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let inputs: Vec<_> = paths.iter().map(|path| Input::File(path)).collect();
        packed(py, watched(py, progress, |done| self.0.add(&inputs, done))?)
    }

    fn add_bytes<'py>(
        &self,
        py: Python<'py>,
        contents: Vec<PyBackedBytes>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let inputs: Vec<_> = contents.iter().map(|bytes| Input::Bytes(bytes)).collect();
        packed(py, watched(py, None, |done| self.0.add(&inputs, done))?)
    }

    fn missing(&self, py: Python, mut hashes: Vec<String>) -> Vec<String> {
        py.detach(|| hashes.retain(|text| !from_hex(text).is_some_and(|id| self.0.holds(&id))));
        hashes
    }

    fn damaged(
        &self,
        py: Python,
        mut hashes: Vec<String>,
        progress: Watcher,
    ) -> PyResult<Vec<String>> {
        let ids = valid(&hashes);
        let mut damaged = watched(py, progress, |done| self.0.damaged(&ids, done))?;
        damaged.sort_unstable();
        hashes.retain(|text| from_hex(text).is_none_or(|id| damaged.binary_search(&id).is_ok()));
        Ok(hashes)
    }

    fn matches(&self, py: Python, hashes: Vec<String>, paths: Vec<PathBuf>) -> PyResult<bool> {
        let ids = valid(&hashes);
        let all_agree = watched(py, None, |done| self.0.matches(&ids, &paths, done))?;
        Ok(all_agree && ids.len() == paths.len())
    }

    fn open(&self, sha256: &str) -> PyResult<StoredContent> {
        let id = from_hex(sha256).ok_or_else(|| std::io::Error::other("Not a SHA-256"));
        let content = self.0.read(id.map_err(with_errno)?);
        Ok(StoredContent(Mutex::new((content, Vec::new()))))
    }

    fn keep_only(&self, py: Python, hashes: Vec<String>) -> PyResult<()> {
        py.detach(|| self.0.keep_only(&valid(&hashes)))
            .map_err(with_errno)
    }
}

#[pyclass(frozen)]
pub struct StoredContent(Mutex<(store::Content, Vec<u8>)>);

#[pymethods]
impl StoredContent {
    fn next_piece<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let more = py.detach(|| {
            let (content, piece) = &mut *locked(&self.0);
            content.next_piece(piece)
        });
        Ok(more
            .map_err(with_errno)?
            .then(|| PyBytes::new(py, &locked(&self.0).1)))
    }
}

/// The same sum as zlib's, several times as fast.
#[pyfunction]
pub fn crc32(data: &[u8], so_far: u32) -> u32 {
    let mut sum = crc32fast::Hasher::new_with_initial(so_far);
    sum.update(data);
    sum.finalize()
}

fn valid(hashes: &[String]) -> Vec<Hash> {
    hashes.iter().filter_map(|text| from_hex(text)).collect()
}

fn watched<T: Send>(
    py: Python,
    watcher: Watcher,
    work: impl FnOnce(&Progress) -> std::io::Result<T> + Send,
) -> PyResult<T> {
    let watch = |py: Python, so_far| match &watcher {
        Some(watcher) => watcher.call1(py, so_far).map(drop),
        None => Ok(()),
    };
    on_threads(py, store::threads(), work, watch)?.map_err(with_errno)
}

fn packed(py: Python, outcomes: Vec<Outcome>) -> PyResult<Bound<PyBytes>> {
    use rmp_serde::encode::write;
    let mut packed = Packed::default();
    for outcome in outcomes {
        let items = &mut packed.items;
        match outcome {
            Ok(it) => write(
                items,
                &("Stored", to_hex(&it.id), it.size, it.new_bytes, it.stamp),
            ),
            Err(NotStored::Unreadable(error)) => {
                write(items, &("NotStored", describe(&error), false))
            }
            Err(NotStored::Changed) => {
                write(items, &("NotStored", "It changed while it was read", true))
            }
        }
        .map_err(invalid)?;
        packed.count += 1;
    }
    Ok(packed.into_array(py))
}
