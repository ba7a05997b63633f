//! Installs conda-forge's builds with micromamba or conda.

use std::{fs::File, path::Path, process::Command};

use crate::{Error, Result};

/// The installer keeps the caller's environment, which is where its mirrors, proxies and certificates are set.
pub(super) fn install(installer: &Path, version: &str, prefix: &Path, lock: &File) -> Result<()> {
    let description = format!("{} create", installer.display());
    let mut command = Command::new(installer);
    command
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(["server", "node", "client"].map(|part| format!("kubernetes-{part}={version}")))
        .arg("etcd");
    // As its input it holds the lock too, so an installer that outlives this process cannot overlap with the next.
    let output = lock
        .try_clone()
        .and_then(|lock| command.stdin(lock).output())
        .map_err(Error::io(format!("run `{description}`")))?;
    if output.status.success() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    Err(Error::Command { command: description, status: output.status, stderr })
}
