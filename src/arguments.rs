use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use holdup_model::{Selector, Time};
use holdup_source::ConnectOptions;

use crate::command;

const EXAMPLES: &str = "\
Examples:
  holdup -A                      what is stuck, in every namespace
  holdup -n shop deploy/web      one object, in depth
  holdup drain node-1            would this drain finish?
  holdup fit -f web.yaml         would this workload be scheduled?
  holdup timeline node-1         where did the time go after it was lost?
  kubectl get pods,nodes,pdb,deploy,rs,events -A -o json | holdup --from -

Exit status: 0 if it ran, 1 if the command's test failed (see --fail-on), 2 if it could not run.";

/// Says why pods are Pending or keep dying, why a drain hangs, and what happens after a node is lost.
#[derive(Parser)]
#[command(name = "holdup", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub diagnose: command::diagnose::Options,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say whether a drain would finish, without touching anything. Exits with 1 if it is blocked
    Drain(command::drain::Options),
    /// Say whether a manifest's workloads would be scheduled. Exits with 1 unless they would
    Fit(command::fit::Options),
    /// Say who put each pod on its node
    Placement(command::placement::Options),
    /// Show where the time went after a node was lost, and what comes next
    Timeline(command::timeline::Options),
    /// Watch the cluster, and write findings to ClusterDiagnosis status, Events and metrics
    Operator(command::operator::Options),
}

#[derive(Args)]
pub struct Common {
    /// The namespace [default: the context's; with --from, all]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Only objects with these labels, such as app=web
    #[arg(short = 'l', long, global = true)]
    pub selector: Option<Selector>,
    /// The output format
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// Read saved objects (JSON or YAML) instead of a cluster; - is standard input. Repeatable
    #[arg(long, global = true, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// Judge at this time [default: the present; with --from, the newest time in the files]
    #[arg(long, global = true, value_name = "RFC3339")]
    pub now: Option<Time>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "PATH")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
    /// For `timeline` only
    Html,
}

impl Common {
    pub fn connect_options(&self) -> ConnectOptions {
        ConnectOptions { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }
}
