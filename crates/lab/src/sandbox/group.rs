use std::{
    io::{self, PipeWriter},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::Mutex,
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::lock;

/// A process group that dies with this process, even by SIGKILL.
///
/// Its leader is a guard that blocks on a pipe from this process and then kills its own group. The guard exists before
/// any other member, so there is no moment at which one could be missed, and it keeps the group's id from being reused.
pub(super) struct Group {
    id: Pid,
    guard: Mutex<Option<Child>>,
}

impl Group {
    pub(super) fn new(watchdog_pipe: &PipeWriter) -> io::Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r _; kill -9 0", "holdup-lab-guard"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(watchdog_pipe.try_clone()?)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { id: Pid::from_child(&guard), guard: Mutex::new(Some(guard)) })
    }

    pub(super) fn enroll<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.process_group(self.id.as_raw_nonzero().get())
    }

    pub(super) fn kill(&self) {
        if let Some(mut guard) = lock(&self.guard).take() {
            // Both fail only if the group has already ended.
            let _ = kill_process_group(self.id, Signal::KILL);
            let _ = guard.wait();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
