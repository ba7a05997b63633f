//! Internal to Holdup: the `holdup` and `kubectl-holdup` commands.

mod arguments;
mod command;
mod error;
mod input;
mod logs;
mod render;
mod target;

use std::{io::Write, process::ExitCode};

use clap::Parser;

use crate::{
    arguments::{Arguments, Command},
    error::Error,
};

/// Whether the command's own test passed, once it has run.
enum Verdict {
    Passed,
    Failed,
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) => {
            // There is nowhere left to report a failure to write this.
            let _ = writeln!(std::io::stderr(), "error: {}", holdup_diagnosis::printable(&error.to_string()));
            ExitCode::from(2)
        }
    }
}

fn run(Arguments { command, diagnose, common }: Arguments) -> Result<Verdict, Error> {
    match command {
        None => command::diagnose::run(&diagnose, &common),
        Some(Command::Drain(options)) => command::drain::run(&options, &common),
        Some(Command::Fit(options)) => command::fit::run(&options, &common),
        Some(Command::Placement(options)) => command::placement::run(&options, &common),
        Some(Command::Timeline(options)) => command::timeline::run(&options, &common),
        Some(Command::Operator(options)) => command::operator::run(&options, &common),
    }
}
