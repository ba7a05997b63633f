//! `cargo xtask lab`: a cluster to explore.

use std::{process::ExitCode, sync::mpsc};

use holdup_lab::{Lab, SimulatedNode};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Options {
    /// Real nodes, named node-1 and up (needs root)
    #[arg(long, value_name = "N", default_value_t = 0)]
    kubelets: usize,
    /// Simulated nodes, named w0 and up [default: 3, or 0 with --kubelets]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
}

pub fn run(options: &Options) -> Outcome {
    let simulated = options.nodes.unwrap_or(if options.kubelets == 0 { 3 } else { 0 });
    let lab = Lab::builder().kubelets(options.kubelets).start()?;
    lab.add_nodes((0..simulated).map(|number| SimulatedNode::new(format!("w{number}"))))?;

    // The lab would clean up after a plain Ctrl-C too, but only once the prompt was back.
    let (interrupt, interrupted) = mpsc::channel();
    ctrlc::set_handler(move || interrupt.send(()).unwrap_or_default())?;
    println!("Kubernetes {} is up. Nodes: {} real, {simulated} simulated.", lab.version(), options.kubelets);
    println!("In another shell:\n");
    println!("  export KUBECONFIG=\"{}\" PATH=\"{}:$PATH\"\n", lab.kubeconfig().display(), lab.bin_dir().display());
    println!("Logs are in {}. Ctrl-C removes everything.", lab.dir().join("logs").display());
    interrupted.recv()?;
    Ok(ExitCode::SUCCESS)
}
