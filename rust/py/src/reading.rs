//! The classes behind reading single sessions.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use recover_fast_core::pool::locked;
use recover_fast_core::read_ahead::ReadAhead;
use recover_fast_core::source::{self, Source};
use recover_fast_core::tuning::Tuning;
use recover_fast_core::{image, stream};

use crate::filesystem::with_errno;
use crate::invalid;
use crate::searching::Query;

#[pyfunction]
pub fn image_size(base64: &str) -> Option<(usize, usize)> {
    image::dimensions(base64.as_bytes())
}

#[pyfunction]
pub fn escape_html(text: &Bound<pyo3::types::PyString>) -> String {
    recover_fast_core::escape::escape(&text.to_string_lossy())
}

#[pyfunction]
pub fn markdown_html(text: &str) -> String {
    recover_fast_core::markdown::to_html(text)
}

/// Raises MemoryError where `PyBytes::new` would panic.
fn bytes_of<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    // SAFETY: Python copies `bytes`, and returns a new `bytes` object or null with an error set.
    unsafe {
        let made = pyo3::ffi::PyBytes_FromStringAndSize(bytes.as_ptr().cast(), bytes.len() as _);
        Ok(Bound::from_owned_ptr_or_err(py, made)?.cast_into_unchecked())
    }
}

fn ending<T>(out_of_memory: bool) -> PyResult<Option<T>> {
    match out_of_memory {
        true => Err(pyo3::exceptions::PyMemoryError::new_err(())),
        false => Ok(None),
    }
}

type NumberedLines<'py> = (Bound<'py, PyBytes>, Vec<u64>);

/// Boxed, because Python's allocator does not align objects as the vector code needs.
#[pyclass(frozen)]
pub struct RecordStream(Mutex<Box<stream::RecordStream>>);

#[pymethods]
impl RecordStream {
    #[new]
    fn new(path: PathBuf, request: &[u8], query: Option<&Query>) -> PyResult<Self> {
        let request = rmp_serde::from_slice(request).map_err(invalid)?;
        let prefilter = query.and_then(|query| query.0.prefilter.clone());
        let stream = stream::RecordStream::open(&path, &request, prefilter, Tuning::default());
        Ok(Self(Mutex::new(Box::new(stream.map_err(with_errno)?))))
    }

    fn next_batch<'py>(&self, py: Python<'py>) -> PyResult<Option<NumberedLines<'py>>> {
        let Some(batch) = py.detach(|| locked(&self.0).next_batch()) else {
            return ending(locked(&self.0).is_out_of_memory());
        };
        Ok(Some((bytes_of(py, &batch.lines)?, batch.numbers)))
    }

    fn reading<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let packed = rmp_serde::to_vec_named(&locked(&self.0).reading()).map_err(invalid)?;
        Ok(PyBytes::new(py, &packed))
    }
}

/// Every byte of a file's text, whether it is JSON or not.
#[pyclass(frozen)]
pub struct TextStream(Mutex<Box<dyn Read + Send>>);

#[pymethods]
impl TextStream {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let source = Source::open(&path).map_err(with_errno)?;
        let compressed = source.compressed;
        let text = source::text(source.into_stored(), compressed).map_err(with_errno)?;
        Ok(Self(Mutex::new(text)))
    }

    fn read<'py>(&self, py: Python<'py>, size: u64) -> PyResult<Bound<'py, PyBytes>> {
        let mut piece = Vec::new();
        py.detach(|| locked(&self.0).by_ref().take(size).read_to_end(&mut piece))
            .map_err(with_errno)?;
        bytes_of(py, &piece)
    }
}

/// A batch's lines, its record numbers and its packed layout.
type LaidOutBatch<'py> = (Bound<'py, PyBytes>, Vec<u64>, Bound<'py, PyBytes>);

#[pyclass(frozen)]
pub struct LaidOutStream(Mutex<ReadAhead>);

#[pymethods]
impl LaidOutStream {
    #[new]
    fn new(path: PathBuf, request: &[u8]) -> PyResult<Self> {
        let request = rmp_serde::from_slice(request).map_err(invalid)?;
        let stream = stream::RecordStream::open(&path, &request, None, Tuning::default());
        let ahead = stream.map(Box::new).and_then(ReadAhead::new);
        Ok(Self(Mutex::new(ahead.map_err(with_errno)?)))
    }

    fn next_batch<'py>(&self, py: Python<'py>) -> PyResult<Option<LaidOutBatch<'py>>> {
        let Some((batch, layout)) = py.detach(|| locked(&self.0).next_batch()) else {
            return ending(locked(&self.0).is_out_of_memory());
        };
        let layout = rmp_serde::to_vec_named(&layout).map_err(invalid)?;
        let (lines, layout) = (bytes_of(py, &batch.lines)?, bytes_of(py, &layout)?);
        Ok(Some((lines, batch.numbers, layout)))
    }

    fn reading<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let packed = rmp_serde::to_vec_named(locked(&self.0).reading()).map_err(invalid)?;
        Ok(PyBytes::new(py, &packed))
    }
}
