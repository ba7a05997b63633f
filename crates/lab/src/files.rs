//! File operations whose errors name the path.

use std::{fs, path::Path};

use crate::{Error, Result};

pub(crate) fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::io(format!("create {}", path.display())))
}

pub(crate) fn create(path: &Path) -> Result<fs::File> {
    fs::File::create(path).map_err(Error::io(format!("create {}", path.display())))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::io(format!("read {}", path.display())))
}

/// Also creates the directories that lead to the file.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if let Some(parent) = path.parent() {
        create_dir(parent)?;
    }
    fs::write(path, contents).map_err(Error::io(format!("write {}", path.display())))
}
