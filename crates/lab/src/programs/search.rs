//! Looks for programs that are already installed.

use std::{
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use super::{Needs, Programs};

pub(crate) fn find_program(dirs: &[PathBuf], name: &str) -> Option<PathBuf> {
    candidates(dirs, name).next()
}

/// Every needed program at one version, or nothing: a mixture of versions would be no release's behaviour.
pub(super) fn find_set(dirs: &[PathBuf], needs: Needs, wanted: Option<&str>) -> Option<Programs> {
    let complete_set = |version: String| {
        let find = |&name: &&str| {
            candidates(dirs, name).find(|path| name == "etcd" || version_of(path).is_some_and(|found| found == version))
        };
        let paths = needs.programs().iter().map(find).collect::<Option<_>>()?;
        Some(Programs { version, paths })
    };
    match wanted {
        Some(version) => complete_set(version.to_owned()),
        None => candidates(dirs, "kube-apiserver").filter_map(|path| version_of(&path)).find_map(complete_set),
    }
}

fn candidates(dirs: &[PathBuf], name: &str) -> impl Iterator<Item = PathBuf> {
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    dirs.iter().filter(|dir| !dir.as_os_str().is_empty()).map(move |dir| dir.join(name)).filter(is_executable)
}

/// Reads `Kubernetes v1.34.3` or `Client Version: v1.34.3`, without a vendor's suffix.
fn version_of(program: &Path) -> Option<String> {
    let arguments: &[&str] = if program.ends_with("kubectl") { &["version", "--client"] } else { &["--version"] };
    let output = Command::new(program).args(arguments).env_clear().output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let version = text.split_whitespace().find_map(|word| word.strip_prefix('v'))?;
    version.split(['-', '+']).next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// A shell writes the scripts: a file that this process had open while another test forked could not be run.
    fn directory_with(needs: Needs, version: &str) -> TempDir {
        let dir = TempDir::new().unwrap();
        let script = r#"for name; do printf '#!/bin/sh\necho Kubernetes v%s\n' "$0" >"$name"; chmod +x "$name"; done"#;
        let status =
            Command::new("sh").args(["-ec", script, version]).args(needs.programs()).current_dir(&dir).status();
        assert!(status.unwrap().success());
        dir
    }

    #[test]
    fn a_partial_directory_serves_only_the_labs_that_it_can() {
        let envtest = directory_with(Needs::Api, "1.30.0");
        let whole = directory_with(Needs::Kubelets, "1.31.4");
        let dirs = [envtest.path().to_owned(), whole.path().to_owned()];

        assert_eq!(find_set(&dirs, Needs::Api, None).unwrap().version, "1.30.0");
        assert!(find_set(&dirs[..1], Needs::ControlPlane, None).is_none());
        let found = find_set(&dirs, Needs::ControlPlane, None).unwrap();
        assert_eq!(found.version, "1.31.4");
        assert!(found.paths.iter().all(|path| path.ends_with("etcd") || path.starts_with(&whole)));
    }

    #[test]
    fn a_wanted_version_rules_out_the_others() {
        let dir = directory_with(Needs::Kubelets, "1.31.4");
        let dirs = [dir.path().to_owned()];
        assert!(find_set(&dirs, Needs::Kubelets, Some("1.31.4")).is_some());
        assert!(find_set(&dirs, Needs::Api, Some("1.29.4")).is_none());
    }
}
