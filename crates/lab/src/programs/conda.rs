//! Installs conda-forge's builds with micromamba or conda.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use super::{find_program, path_dirs, run_installer};
use crate::Result;

pub(super) fn installer() -> Option<PathBuf> {
    ["micromamba", "conda"].into_iter().find_map(|name| find_program(&path_dirs(), name))
}

pub(super) fn install(installer: &Path, packages: &[String], prefix: &Path, lock: &File) -> Result<()> {
    let mut command = Command::new(installer);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    run_installer(command.arg(prefix).args(packages), lock)
}
