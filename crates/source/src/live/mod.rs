//! A running cluster, read by lists and watches.
//!
//! kube's own watcher buffers whole pages, and one odd object stops its list for ever. These stream instead.

mod backoff;
mod connect;
mod follow;
mod list;
mod log;
mod outages;
mod request;
mod watch;

pub use backoff::Backoff;
pub use connect::{ConnectError, ConnectOptions};
use futures::{StreamExt, TryStreamExt, stream};
use holdup_model::{Coverage, Kind, Update};
pub use request::RequestError;
use tokio::sync::{Notify, mpsc};

/// Where updates go. It is bounded, so a slow reader slows the download instead of filling memory.
pub type Updates = mpsc::Sender<Vec<Update>>;

/// Enough to hide the latency of many small lists, without a burst on the API server.
const LISTS_AT_ONCE: usize = 6;

#[derive(Clone)]
pub struct Cluster {
    pub client: kube::Client,
    /// The address, for messages.
    pub server: String,
    /// The kubeconfig context in use. `None` inside a pod.
    pub context: Option<String>,
    minor_version: Option<u32>,
}

impl Cluster {
    pub fn watched_kinds() -> impl Iterator<Item = Kind> {
        Kind::ALL.iter().copied().filter(|kind| !kind.is_read_on_demand())
    }

    /// Lists every kind once. A kind that cannot be read becomes a gap, unless the connection itself has failed.
    pub async fn read_all(&self, updates: &Updates) -> Result<(), ConnectError> {
        self.send_version(updates).await;
        let lists = stream::iter(Self::watched_kinds()).map(|kind| self.read(kind, updates));
        lists
            .buffer_unordered(LISTS_AT_ONCE)
            .try_collect()
            .await
            .map_err(|error| ConnectError::failed(&self.server, error))
    }

    /// Lists one kind once.
    pub async fn read(&self, kind: Kind, updates: &Updates) -> Result<(), RequestError> {
        let coverage = match self.list(kind, list::Freshness::Any, updates).await {
            Ok(_) => return Ok(()),
            Err(RequestError::NotServed) if !kind.is_read_on_demand() => Coverage::Complete,
            Err(error @ (RequestError::Unauthorized | RequestError::Connection(_))) if !kind.is_read_on_demand() => {
                return Err(error);
            }
            Err(error) => Coverage::Missing(error.advice(kind)),
        };
        send(updates, vec![Update::Coverage(kind, coverage)]).await;
        Ok(())
    }

    /// Keeps every kind up to date, through any failure. It never returns.
    pub async fn follow_all(&self, updates: &Updates) {
        self.send_version(updates).await;
        let hangs = Notify::new();
        futures::future::join_all(Self::watched_kinds().map(|kind| self.follow(kind, updates, &hangs))).await;
    }

    async fn send_version(&self, updates: &Updates) {
        send(updates, self.minor_version.map(|minor| Update::ServerVersion { minor }).into_iter().collect()).await;
    }
}

async fn send(updates: &Updates, batch: Vec<Update>) {
    if !batch.is_empty() {
        // The reader goes away only when the program is ending.
        let _ = updates.send(batch).await;
    }
}
