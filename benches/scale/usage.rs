//! What a process uses, as Linux tells it.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::Outcome;

fn status_mib(process: u32, field: &str) -> Outcome<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(value.ok_or(format!("process {process} has ended"))?.parse::<f64>()? / 1024.0)
}

pub fn resident_mib(process: u32) -> Outcome<f64> {
    status_mib(process, "VmRSS")
}

pub fn peak_mib(process: u32) -> Outcome<f64> {
    status_mib(process, "VmHWM")
}

/// Of all its threads, in the kernel too.
pub fn cpu(process: u32) -> Outcome<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(TICK * after_name.skip(11).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?)
}

pub struct Run {
    pub took: Duration,
    pub peak_mib: f64,
    pub output: String,
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Outcome<Run> {
    let (output, name) = (tempfile::NamedTempFile::new()?, command.get_program().display().to_string());
    let (started, mut peak) = (Instant::now(), 0.0);
    let child = command.stdin(Stdio::null()).stdout(output.reopen()?).spawn();
    let mut child = child.map_err(|error| format!("could not run {name}: {error}"))?;
    let status = loop {
        // The kernel keeps the peak only while the process lives.
        peak = peak_mib(child.id()).unwrap_or(peak);
        match child.try_wait()? {
            Some(status) => break status,
            None => thread::sleep(Duration::from_millis(2)),
        }
    };
    if !status.success() {
        return Err(
            format!("{name} failed ({status}). If it was killed, there is too little memory for this size").into()
        );
    }
    Ok(Run { took: started.elapsed(), peak_mib: peak, output: fs::read_to_string(output)? })
}
