//! The baseline: kube-runtime's reflector of pods, with every default.

use std::{env, time::Duration};

use futures::TryStreamExt;
use holdup_lab::Lab;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client,
    runtime::{reflector, watcher},
};

use crate::{Figures, Outcome, usage};

/// Returns how long its first sync took, or took at least.
pub fn measure(lab: &Lab, pods: usize, figures: &mut Figures) -> Outcome<Duration> {
    let run = usage::run(lab.command(env::current_exe()?).arg("--reflect"))?;
    let Some(output) = run.output else {
        figures.seconds("The stock reflector was stopped, for lack of memory, after", run.took);
        figures.add("The stock reflector's memory by then", run.peak_mib, "MiB");
        return Ok(run.took);
    };
    if output.trim() != pods.to_string() {
        return Err(format!("the stock reflector holds {} of {pods} pods", output.trim()).into());
    }
    figures.seconds("The stock reflector's first sync", run.took);
    figures.add("The stock reflector's peak memory", run.peak_mib, "MiB");
    Ok(run.took)
}

/// Syncs, prints the number of pods, and exits.
pub fn reflect() -> Outcome {
    #[expect(deprecated, reason = "it is the provider that Holdup uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    tokio::runtime::Runtime::new()?.block_on(async {
        let (store, writer) = reflector::store::<Pod>();
        let pods = watcher(Api::all(Client::try_default().await?), watcher::Config::default());
        let mut events = std::pin::pin!(reflector(writer, pods));
        while !matches!(events.try_next().await?, Some(watcher::Event::InitDone) | None) {}
        println!("{}", store.len());
        // Freeing them is no part of a sync.
        std::process::exit(0)
    })
}
