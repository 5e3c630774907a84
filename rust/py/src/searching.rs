//! Queries, the filter that rules files out, and the words of an index.

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};
use recover_fast_core::pool::{self, Progress};
use recover_fast_core::search;
use recover_fast_core::tuning::Tuning;
use recover_fast_core::vector::Level;

use crate::invalid;

#[pyclass(frozen)]
pub struct Query(pub search::Query);

#[pymethods]
impl Query {
    #[new]
    #[pyo3(signature = (pattern, *, regex, ignore_case))]
    fn new(pattern: &str, regex: bool, ignore_case: Option<bool>) -> PyResult<Self> {
        let query = search::Query::new(pattern, regex, ignore_case, Level::best());
        query.map(Self).map_err(invalid)
    }

    fn find(&self, text: &Bound<PyString>) -> Option<(usize, usize)> {
        let found = self.0.find(&text.to_string_lossy())?;
        Some((found.start, found.end))
    }

    fn passes(&self, stored: &[u8]) -> bool {
        let prefilter = self.0.prefilter.as_ref();
        prefilter.is_none_or(|prefilter| prefilter.passes(stored))
    }

    fn also_passing(&self, marker: &str) -> Self {
        let mut query = self.0.clone();
        if let Some(prefilter) = &mut query.prefilter {
            prefilter.add_marker(marker);
        }
        Self(query)
    }
}

/// None if every file passes.
#[pyclass(frozen)]
struct FileFilter(Option<search::FileFilter>);

#[pymethods]
impl FileFilter {
    #[new]
    fn new(query: &Query, file_bytes: u64) -> Self {
        Self(query.0.prefilter.clone().map(|prefilter| {
            let threads = pool::default_threads();
            search::FileFilter::new(prefilter, file_bytes, Tuning::default(), threads)
        }))
    }

    fn start(&self, paths: Vec<OsString>) {
        if let Some(filter) = &self.0 {
            filter.start(paths);
        }
    }

    fn verdicts(&self, py: Python, paths: Vec<OsString>, watch: Py<PyAny>) -> PyResult<Vec<bool>> {
        let Some(filter) = self.0.as_ref().filter(|_| !paths.is_empty()) else {
            return Ok(vec![true; paths.len()]);
        };
        let progress = filter.progress();
        let (files_before, bytes_before) = progress.so_far();
        let work = |_: &Progress| filter.verdicts(paths);
        let report = |py: Python| {
            py.check_signals()?;
            let (files, bytes) = progress.so_far();
            watch.call1(py, (files - files_before, bytes - bytes_before))
        };
        let watch =
            |_| Python::attach(|py| report(py).map(drop)).inspect_err(|_| progress.cancel());
        py.detach(|| pool::run(1, work, watch))
    }
}

#[pyclass]
#[derive(Default)]
struct Postings(search::Postings);

#[pymethods]
impl Postings {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// The texts are numbered from `first`. Gives how many words each has.
    fn add(&mut self, py: Python, first: u32, texts: Vec<PyBackedBytes>) -> PyResult<Vec<u64>> {
        let add = |(number, text): (u32, &PyBackedBytes)| {
            str::from_utf8(text).map(|text| self.0.add(number, text))
        };
        let lengths: Result<_, _> = py.detach(|| (first..).zip(&texts).map(add).collect());
        lengths.map_err(invalid)
    }

    fn __len__(&self) -> usize {
        self.0.held()
    }

    fn take_buckets(&mut self, py: Python, count: u32) -> PyResult<Vec<Vec<u8>>> {
        let postings = std::mem::take(&mut self.0);
        let encoded: Result<_, _> = py.detach(move || {
            let buckets = postings.buckets(count, crc32fast::hash);
            buckets.iter().map(rmp_serde::to_vec).collect()
        });
        encoded.map_err(invalid)
    }
}

#[pyfunction]
fn words_of<'py>(text: &Bound<'py, PyString>) -> Vec<Bound<'py, PyBytes>> {
    let mut words = Vec::new();
    let add = |word: &[u8]| words.push(PyBytes::new(text.py(), word));
    search::each_word(&text.to_string_lossy(), add);
    words
}

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(words_of, module)?)?;
    module.add_class::<Query>()?;
    module.add_class::<FileFilter>()?;
    module.add_class::<Postings>()
}
