//! Internal to Holdup: the reconciler, status, Events and metrics.
//!
//! The watches feed the analysis, which has a thread of its own and publishes a snapshot whenever it has run. The
//! reconciler, the Event writer and the metrics each read the latest snapshot.

mod analysis;
mod events;
mod http;
mod metrics;
mod on_demand;
mod reconcile;
mod snapshot;
mod status;
mod writes;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use holdup_source::{Cluster, ConnectError};
use tokio::{
    net::TcpListener,
    sync::{mpsc, watch},
};

use crate::{metrics::Metrics, writes::Writes};

pub struct Options {
    /// Where to serve `/metrics`, `/healthz` and `/readyz`.
    pub listen: Option<SocketAddr>,
    /// How old an Event may get before it is renewed.
    pub event_renewal: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the ClusterDiagnosis CRD is not installed. Run `kubectl apply -f deploy/crds.yaml`, then start again")]
    MissingCrd,
    #[error(
        "RBAC forbids reading clusterdiagnoses.holdup.dev. Grant the ClusterRole in deploy/rbac.yaml, then start again"
    )]
    Forbidden,
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("cannot listen on {address}: {source}. Pass another address with --listen")]
    Listen { address: SocketAddr, source: std::io::Error },
    #[error("cannot register the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("cannot start the analysis: {0}")]
    Analysis(std::io::Error),
    #[error("the {0} stopped, which is a bug in Holdup")]
    Stopped(&'static str),
}

/// Runs until the future is dropped, or something fails that a retry cannot mend.
pub async fn run(cluster: Cluster, options: Options) -> Result<(), Error> {
    reconcile::check_access(&cluster).await?;
    let listener = match options.listen {
        Some(address) => Some(TcpListener::bind(address).await.map_err(|source| Error::Listen { address, source })?),
        None => None,
    };
    let listen = listener.as_ref().and_then(|listener| listener.local_addr().ok()).map(|address| address.to_string());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), server = cluster.server, listen, "starting");

    let metrics = Arc::new(Metrics::new()?);
    let writes = Arc::new(Writes::new(metrics.clone()));
    let (updates, pending_updates) = mpsc::channel(16);
    let (diagnoses, configured) = watch::channel(None);
    let (published, awaited) = watch::channel(Default::default());
    let snapshots = analysis::start(pending_updates, configured, metrics.clone()).map_err(Error::Analysis)?;

    let client = cluster.client.clone();
    let reconciler = reconcile::run(client.clone(), snapshots.clone(), diagnoses, published, writes.clone());
    let writer = events::Writer::new(client, writes, metrics.clone(), options.event_renewal);
    let on_demand = on_demand::run(cluster.clone(), snapshots.clone(), updates.clone());
    let mut tasks = tokio::task::JoinSet::new();
    tasks.spawn(named("watching", async move { cluster.follow_all(&updates).await }));
    tasks.spawn(named("reconciler", reconciler));
    tasks.spawn(named("Event writer", writer.run(snapshots.clone(), awaited)));
    tasks.spawn(named("analysis", on_demand));
    if let Some(listener) = listener {
        tasks.spawn(named("HTTP server", http::serve(listener, metrics, snapshots)));
    }
    Err(Error::Stopped(tasks.join_next().await.and_then(Result::ok).unwrap_or("operator")))
}

async fn named(name: &'static str, task: impl Future<Output = ()>) -> &'static str {
    task.await;
    name
}

fn now() -> holdup_model::Time {
    k8s_openapi::jiff::Timestamp::now().into()
}
