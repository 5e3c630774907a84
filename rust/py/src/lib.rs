//! `recover_fast._native`: bindings and nothing else. Its types are in `_native.pyi`.

mod filesystem;
mod reading;
mod searching;
mod secrets;
mod store;

use std::path::PathBuf;
use std::sync::{Mutex, mpsc};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use recover_fast_core::json::text;
use recover_fast_core::pool::{self, Progress, locked};
use recover_fast_core::scan::Scanner;
use recover_fast_core::source;
use recover_fast_core::tuning::Tuning;
use recover_fast_core::vector::Level;

fn invalid(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Runs `work` on all cores without the GIL, and calls `watch` now and then with it.
/// Ctrl-C, or an error from `watch`, stops the work.
fn in_parallel<T: Send>(
    py: Python,
    work: impl FnOnce(&Progress) -> T + Send,
    watch: impl Fn(Python, (u64, u64)) -> PyResult<()> + Send + Sync,
) -> PyResult<T> {
    on_threads(py, pool::default_threads(), work, watch)
}

fn on_threads<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce(&Progress) -> T + Send,
    watch: impl Fn(Python, (u64, u64)) -> PyResult<()> + Send + Sync,
) -> PyResult<T> {
    let watch =
        move |so_far| Python::attach(|py| py.check_signals().and_then(|()| watch(py, so_far)));
    py.detach(|| pool::run(threads, work, watch))
}

/// Encoded items that wait to be handed over as one MessagePack array.
#[derive(Default)]
struct Packed {
    count: u32,
    items: Vec<u8>,
}

impl Packed {
    fn into_array(self, py: Python) -> Bound<PyBytes> {
        const ARRAY_32: u8 = 0xdd;
        let array = [&[ARRAY_32][..], &self.count.to_be_bytes(), &self.items];
        PyBytes::new(py, &array.concat())
    }
}

/// Takes `paths` as they are found and hands summaries to `receive` as they are made, so that
/// Python works while the scan goes on.
#[pyfunction]
fn scan(py: Python, paths: Py<PyAny>, request: &[u8], receive: Py<PyAny>) -> PyResult<()> {
    let request = rmp_serde::from_slice(request).map_err(invalid)?;
    let scanner = Scanner::new(&request, Tuning::default()).map_err(invalid)?;
    let waiting = Mutex::new(Packed::default());
    let pack = |index, (reading, facts)| {
        let mut item = Vec::with_capacity(1024);
        rmp_serde::encode::write_named(&mut item, &(index, reading, facts))
            .expect("plain data can be written to memory");
        let mut waiting = locked(&waiting);
        waiting.count += 1;
        waiting.items.extend_from_slice(&item);
    };
    let hand_over = |py: Python, (files, bytes)| {
        let summaries = std::mem::take(&mut *locked(&waiting)).into_array(py);
        receive.call1(py, (summaries, files, bytes)).map(drop)
    };
    let (sender, found) = mpsc::channel::<PathBuf>();
    let work = |progress: &Progress| {
        scanner.scan(found, progress, pack);
        progress.so_far()
    };
    let sender = Mutex::new(Some(sender));
    let watch = move |py: Python, so_far| {
        let Some(sender) = locked(&sender).take() else {
            return hand_over(py, so_far);
        };
        for path in paths.bind(py).try_iter()? {
            // It fails only after a panic, which is passed on.
            let _ = sender.send(path?.extract()?);
        }
        Ok(())
    };
    hand_over(py, in_parallel(py, work, watch)?)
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
    module.add_function(wrap_pyfunction!(reading::image_size, module)?)?;
    module.add_function(wrap_pyfunction!(reading::escape_html, module)?)?;
    module.add_function(wrap_pyfunction!(reading::markdown_html, module)?)?;
    module.add_function(wrap_pyfunction!(store::crc32, module)?)?;
    module.add_class::<reading::RecordStream>()?;
    module.add_class::<reading::LaidOutStream>()?;
    module.add_class::<reading::TextStream>()?;
    module.add_class::<store::Store>()?;
    module.add_class::<store::StoredContent>()?;
    searching::add_to(module)?;
    secrets::add_to(module)?;
    filesystem::add_to(module)
}
