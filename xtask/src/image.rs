//! `cargo xtask image`: the Dockerfile, built on a machine with no registry.

use std::process::ExitCode;

use crate::{Outcome, generate::repository};

#[derive(clap::Args)]
pub struct Options {
    /// The Cargo profile. "dev" builds several times faster
    #[arg(long, default_value = "release")]
    profile: String,
    /// The image's name. The default is the one that the chart uses
    #[arg(long, default_value = concat!("holdup:", env!("CARGO_PKG_VERSION")))]
    name: String,
}

pub fn run(options: &Options) -> Outcome {
    eprintln!("Building {} with buildah. The first build takes minutes.", options.name);
    println!("{}", holdup_lab::build_image(repository(), &options.profile, &options.name)?.display());
    Ok(ExitCode::SUCCESS)
}
