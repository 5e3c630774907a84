//! `recover_fast._native`: bindings and nothing else. Its types are in `_native.pyi`.

mod filesystem;
mod reading;

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use recover_fast_core::json::text;
use recover_fast_core::pool::{self, Progress};
use recover_fast_core::scan::Scanner;
use recover_fast_core::source;
use recover_fast_core::tuning::Tuning;
use recover_fast_core::vector::Level;

fn invalid(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Runs `work` on all cores without the GIL. Ctrl-C, or an error from `report`, stops it.
fn in_parallel<T: Send>(
    py: Python,
    report: Option<Py<PyAny>>,
    work: impl FnOnce(&Progress) -> T + Send,
) -> PyResult<T> {
    let watch = |files, bytes| {
        Python::attach(|py| {
            py.check_signals()?;
            let report = report.as_ref().map(|f| f.call1(py, (files, bytes)));
            report.transpose().map(drop)
        })
    };
    py.detach(|| pool::run(pool::default_threads(), work, watch))
}

/// Joins encoded items into one MessagePack array.
fn packed_array<'py>(py: Python<'py>, items: &[Vec<u8>]) -> PyResult<Bound<'py, PyBytes>> {
    const ARRAY_32: u8 = 0xdd;
    let count = u32::try_from(items.len())?.to_be_bytes();
    let pieces = [&[ARRAY_32][..], &count];
    let pieces = pieces.into_iter().chain(items.iter().map(Vec::as_slice));
    PyBytes::new_with(py, pieces.clone().map(<[u8]>::len).sum(), |mut out| {
        for piece in pieces {
            std::io::Write::write_all(&mut out, piece)?;
        }
        Ok(())
    })
}

#[pyfunction]
fn scan<'py>(
    py: Python<'py>,
    paths: Vec<PathBuf>,
    request: &[u8],
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let request = rmp_serde::from_slice(request).map_err(invalid)?;
    let scanner = Scanner::new(&request, Tuning::default()).map_err(invalid)?;
    let summaries = in_parallel(py, progress, |progress| {
        let pack = |summary| {
            let mut packed = Vec::with_capacity(384);
            rmp_serde::encode::write_named(&mut packed, &summary).map(|()| packed)
        };
        let summaries = scanner.scan(&paths, progress, pack).into_iter();
        summaries.collect::<Result<Vec<_>, _>>()
    })?;
    packed_array(py, &summaries.map_err(invalid)?)
}

#[pyfunction]
fn repair_json<'py>(py: Python<'py>, document: &[u8]) -> Bound<'py, PyBytes> {
    let mut repaired = Vec::new();
    let document = document.strip_prefix(text::BOM).unwrap_or(document);
    text::append_repaired(document, &mut repaired);
    PyBytes::new(py, &repaired)
}

#[pyfunction]
fn decompress_zstd<'py>(py: Python<'py>, data: &[u8], limit: u64) -> PyResult<Bound<'py, PyBytes>> {
    let bytes = source::decompress(data, limit).map_err(invalid)?;
    Ok(PyBytes::new(py, &bytes))
}

#[pyfunction]
fn vector_level() -> String {
    Level::best().name()
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(scan, module)?)?;
    module.add_function(wrap_pyfunction!(repair_json, module)?)?;
    module.add_function(wrap_pyfunction!(vector_level, module)?)?;
    module.add_function(wrap_pyfunction!(decompress_zstd, module)?)?;
    module.add_class::<reading::Query>()?;
    module.add_class::<reading::RecordStream>()?;
    filesystem::add_to(module)
}
