//! Finding and masking secrets.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use recover_fast_core::pool::{Progress, locked};
use recover_fast_core::secrets::{self, Masking};
use recover_fast_core::tuning::Tuning;
use recover_fast_core::vector::Level;

use crate::{in_parallel, invalid};

#[pyclass(frozen)]
struct SecretSearch {
    search: secrets::Search,
    buffer: Mutex<Vec<u8>>,
}

#[pymethods]
impl SecretSearch {
    #[new]
    fn new(time_pattern: &str, file_bytes: u64) -> PyResult<Self> {
        let search = secrets::Search::new(time_pattern, file_bytes, Tuning::default());
        Ok(Self {
            search: search.map_err(invalid)?,
            buffer: Mutex::default(),
        })
    }

    fn files(&self, py: Python, paths: Vec<PathBuf>, watch: Py<PyAny>) -> PyResult<Vec<u8>> {
        let work = |progress: &Progress| self.search.files(&paths, progress);
        let outcomes = in_parallel(py, work, |py, so_far| watch.call1(py, so_far).map(drop))?;
        rmp_serde::to_vec_named(&outcomes).map_err(invalid)
    }

    /// An exception from `chunks` is passed on.
    fn stream(&self, py: Python, chunks: Py<PyIterator>, compressed: bool) -> PyResult<Vec<u8>> {
        let mut reader = Chunks {
            chunks,
            current: Cursor::default(),
            error: None,
        };
        let outcome = py.detach(|| {
            let (buffer, progress) = (&mut locked(&self.buffer), &Progress::default());
            self.search
                .stream(&mut reader, compressed, buffer, progress)
        });
        match reader.error {
            Some(error) => Err(error),
            None => rmp_serde::to_vec_named(&outcome).map_err(invalid),
        }
    }
}

struct Chunks {
    chunks: Py<PyIterator>,
    current: Cursor<Vec<u8>>,
    error: Option<PyErr>,
}

impl Chunks {
    fn next(&self, py: Python) -> PyResult<Option<Vec<u8>>> {
        py.check_signals()?;
        let chunk = self.chunks.bind(py).clone().next().transpose()?;
        let copy = |chunk: Bound<PyAny>| Ok(chunk.cast::<PyBytes>()?.as_bytes().to_vec());
        chunk.map(copy).transpose()
    }
}

impl Read for Chunks {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            match Python::attach(|py| self.next(py)) {
                Ok(Some(chunk)) => self.current = Cursor::new(chunk),
                Ok(None) => return Ok(0),
                Err(error) => {
                    self.error = Some(error);
                    return Err(io::ErrorKind::Other.into());
                }
            }
        }
        self.current.read(room)
    }
}

#[pyfunction]
fn mask_secrets(text: &[u8], opaque: bool, encoded: bool) -> Option<Vec<u8>> {
    static LEVEL: std::sync::LazyLock<Level> = std::sync::LazyLock::new(Level::best);
    let masking = match (opaque, encoded) {
        (_, true) => Masking::Encoded,
        (true, _) => Masking::Opaque,
        _ => Masking::Known,
    };
    secrets::masked(text, masking, *LEVEL)
}

#[pyfunction]
fn has_secret_keyword(text: &[u8]) -> bool {
    secrets::has_keyword(text)
}

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("SENSITIVE_JSON", secrets::SENSITIVE_JSON)?;
    module.add_function(wrap_pyfunction!(mask_secrets, module)?)?;
    module.add_function(wrap_pyfunction!(has_secret_keyword, module)?)?;
    module.add_class::<SecretSearch>()
}
