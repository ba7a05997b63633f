use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

use super::{Group, lock};
use crate::{Error, Result, wait_for};

const LOG_TAIL_LINES: usize = 15;
const TERMINATION_GRACE: Duration = Duration::from_secs(30);

/// A program in the background. It is killed, with its children, when this handle or its lab is dropped.
pub struct Process {
    name: String,
    log_path: PathBuf,
    child: Mutex<Child>,
    group: Arc<Group>,
}

impl Process {
    pub(super) fn start(name: &str, command: &mut Command, group: Arc<Group>, log_dir: &Path) -> Result<Self> {
        let mut start = || -> io::Result<(PathBuf, Child)> {
            let (log_path, log) = create_log(log_dir, name)?;
            Ok((log_path, group.enroll(command).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?))
        };
        let (log_path, child) = start().map_err(Error::io(format!("start {name}")))?;
        Ok(Self { name: name.to_owned(), log_path, child: Mutex::new(child), group })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn id(&self) -> u32 {
        lock(&self.child).id()
    }

    /// Its standard output and standard error so far. Empty once the lab is gone.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log_path).unwrap_or_default()).into_owned()
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().ok().flatten()
    }

    /// Sends SIGTERM and waits. A process that still runs after 30 seconds is killed, which is an error.
    pub fn terminate(&self) -> Result<ExitStatus> {
        {
            let mut child = lock(&self.child);
            // Once it has been reaped, its id may be another process's.
            if matches!(child.try_wait(), Ok(None)) {
                kill_process(Pid::from_child(&child), Signal::TERM)
                    .map_err(|errno| Error::io(format!("signal {}", self.name))(errno.into()))?;
            }
        }
        let status = wait_for(&self.name, TERMINATION_GRACE, || self.exit_status());
        self.kill();
        status.map_err(|_| Error::Stalled {
            program: self.name.clone(),
            timeout: TERMINATION_GRACE,
            log_tail: self.log_tail(),
        })
    }

    /// Sends SIGKILL to it and its children, and waits for it.
    pub fn kill(&self) {
        self.group.kill();
        let mut child = lock(&self.child);
        // It may have left the group. Both calls fail only if it has already ended.
        let _ = child.kill();
        let _ = child.wait();
    }

    pub(super) fn check_running(&self) -> Result<()> {
        match self.exit_status() {
            Some(status) => Err(Error::Exited { program: self.name.clone(), status, log_tail: self.log_tail() }),
            None => Ok(()),
        }
    }

    pub(super) fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A name that is used again gets a numbered file, so that each process has only its own output.
fn create_log(dir: &Path, name: &str) -> io::Result<(PathBuf, File)> {
    let mut path = dir.join(format!("{name}.log"));
    let mut number = 1;
    loop {
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return result.map(|file| (path, file)),
        }
        path = dir.join(format!("{name}.{number}.log"));
    }
}
