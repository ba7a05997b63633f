//! A limit on a process's CPU, made as a kubelet makes a container's.

use std::{fs, io, path::PathBuf};

use crate::{Error, Lab, Process, Result, files, real_nodes::cgroups};

const PERIOD_MICROSECONDS: u32 = 100_000;

/// The limit is lifted when this is dropped.
pub struct CpuLimit(PathBuf);

impl Lab {
    /// Needs root.
    pub fn limit_cpu(&self, process: &Process, millicores: u32) -> Result<CpuLimit> {
        let failed = || Error::io(format!("limit the CPU of {}, which needs root and cgroups", process.name()));
        let has_cpu =
            |parent: &PathBuf| ["cpu.cfs_quota_us", "cgroup.controllers"].iter().any(|it| parent.join(it).exists());
        let parent =
            cgroups::parents().and_then(|all| all.into_iter().find(has_cpu).ok_or(io::ErrorKind::NotFound.into()));
        let name = format!("limited-{}", process.id());
        let limit = CpuLimit(parent.map_err(failed())?.join(self.sandbox.host_wide_name(&name)));
        // The watchdog removes what is recorded there.
        files::write(&self.dir().join("nodes").join(name).join("cgroups"), format!("{}\n", limit.0.display()))?;
        fs::create_dir_all(&limit.0)
            .and_then(|()| limit.set(Some(millicores * (PERIOD_MICROSECONDS / 1000))))
            .and_then(|()| fs::write(limit.0.join("cgroup.procs"), process.id().to_string()))
            .map_err(failed())?;
        Ok(limit)
    }
}

impl CpuLimit {
    fn set(&self, quota: Option<u32>) -> io::Result<()> {
        let (file, unlimited) =
            if self.0.join("cpu.max").exists() { ("cpu.max", "max") } else { ("cpu.cfs_quota_us", "-1") };
        fs::write(self.0.join(file), quota.map_or(unlimited.to_owned(), |quota| quota.to_string()))
    }
}

impl Drop for CpuLimit {
    fn drop(&mut self) {
        // It fails only once the cgroup has gone.
        let _ = self.set(None);
    }
}
