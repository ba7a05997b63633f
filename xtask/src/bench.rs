//! `cargo xtask bench`: builds Holdup for release, and runs the benchmark in `benches/scale` on it.

use std::{ffi::OsString, process::ExitCode};

use crate::{Outcome, cargo::cargo};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    /// Cargo's profile. `profiling` keeps symbols for perf
    #[arg(long, default_value = "release")]
    profile: String,
    /// Passed to the benchmark, whose --help lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options) -> Outcome {
    let status = cargo()
        .args(["bench", "--workspace", "--bench", "scale", "--profile", &options.profile, "--"])
        .args(&options.arguments)
        .status()
        .map_err(|error| format!("could not run cargo: {error}"))?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
