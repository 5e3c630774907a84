//! System calls that Python's standard library lacks. Where one does not exist, it raises OSError.

use std::io;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;

/// Raises OSError with EEXIST if the target exists, even as an empty folder.
#[pyfunction]
fn rename_no_replace(source: PathBuf, target: PathBuf) -> PyResult<()> {
    rename(&source, &target).map_err(with_errno)
}

/// In seconds since 1970. None if it is not there, or its file system does not record that.
#[pyfunction]
fn creation_time(path: PathBuf) -> Option<f64> {
    let created = std::fs::metadata(path).ok()?.created().ok()?;
    Some(
        created
            .duration_since(std::time::UNIX_EPOCH)
            .ok()?
            .as_secs_f64(),
    )
}

#[pyfunction]
fn has_macos_acl(path: PathBuf) -> PyResult<bool> {
    acl::exists(&path).map_err(with_errno)
}

#[pyfunction]
fn clear_macos_acl(path: PathBuf) -> PyResult<()> {
    acl::clear(&path).map_err(with_errno)
}

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(rename_no_replace, module)?)?;
    module.add_function(wrap_pyfunction!(creation_time, module)?)?;
    module.add_function(wrap_pyfunction!(has_macos_acl, module)?)?;
    module.add_function(wrap_pyfunction!(clear_macos_acl, module)?)
}

/// PyO3's own conversion leaves `errno` unset.
pub fn with_errno(error: io::Error) -> PyErr {
    let words = recover_fast_core::source::describe(&error);
    pyo3::exceptions::PyOSError::new_err((error.raw_os_error(), words))
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn rename(source: &Path, target: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, source, CWD, target, RenameFlags::NOREPLACE).map_err(Into::into)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn rename(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "macos")]
mod acl {
    use super::*;

    pub fn exists(path: &Path) -> io::Result<bool> {
        Ok(!exacl::getfacl(path, exacl::AclOption::SYMLINK_ACL)?.is_empty())
    }

    pub fn clear(path: &Path) -> io::Result<()> {
        exacl::setfacl(&[path], &[], exacl::AclOption::SYMLINK_ACL)
    }
}

#[cfg(not(target_os = "macos"))]
mod acl {
    use super::*;

    pub fn exists(_: &Path) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn clear(_: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
