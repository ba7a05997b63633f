//! Lists a kind, watches it, and recovers from whatever goes wrong.

use std::time::Duration;

use holdup_model::{Coverage, Kind, Str, Update};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    Cluster, RequestError, Updates,
    list::{Freshness, Position},
    send,
};

/// How often an API that the server lacks is looked for again, since an upgrade can add it.
const UNSERVED_RECHECK: Duration = Duration::from_secs(1800);
const LONGEST_BACKOFF_MILLIS: u64 = 20_000;
/// A watch that lasted this long worked, however it ended.
const HEALTHY_WATCH: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Progress {
    position: Option<Position>,
    /// The newest version seen, once a list is needed again. Empty asks for the latest.
    relist_from: Option<Str>,
    was_listed: bool,
    failures: u32,
}

impl Cluster {
    pub(super) async fn follow(&self, kind: Kind, updates: &Updates) {
        let mut progress = Progress::default();
        loop {
            match self.advance(kind, &mut progress, updates).await {
                Ok(()) => {}
                Err(RequestError::NotServed) if !progress.was_listed => {
                    send(updates, vec![Update::Coverage(kind, Coverage::Complete)]).await;
                    sleep(UNSERVED_RECHECK).await;
                }
                Err(error) => {
                    progress.failures += 1;
                    if let Some(coverage) = progress.coverage(kind, &error) {
                        send(updates, vec![Update::Coverage(kind, coverage)]).await;
                    }
                    if progress.failures.is_power_of_two() && !matches!(error, RequestError::Expired) {
                        tracing::warn!(%kind, %error, failures = progress.failures, "cannot read from the API server; retrying");
                    }
                    let longest = (250 << progress.failures.min(10)).min(LONGEST_BACKOFF_MILLIS);
                    sleep(Duration::from_millis(fastrand::u64(longest / 2..=longest))).await;
                }
            }
        }
    }

    /// One list or one watch.
    async fn advance(&self, kind: Kind, progress: &mut Progress, updates: &Updates) -> Result<(), RequestError> {
        let Some(position) = &mut progress.position else {
            // Any later try reads through to etcd: the cache may never reach that version, or send the list too slowly.
            let from = progress.relist_from.replace(Str::default());
            let freshness = from.as_ref().map_or(Freshness::Any, |from| match from.given() {
                Some(seen) if kind != Kind::Event => Freshness::NotOlderThan(seen),
                _ => Freshness::Latest,
            });
            let listed = self.list(kind, freshness, updates).await;
            if matches!(listed, Err(RequestError::Forbidden | RequestError::Unauthorized | RequestError::Status(429))) {
                progress.relist_from = from;
            }
            progress.position = Some(listed?);
            progress.was_listed = true;
            return Ok(());
        };
        let started = Instant::now();
        let outcome = self.watch(kind, position, updates).await;
        if outcome.is_ok() || started.elapsed() > HEALTHY_WATCH && !matches!(outcome, Err(RequestError::Connection(_)))
        {
            progress.failures = 0;
        }
        // 504 means that the server is behind this version, as after etcd was restored.
        if matches!(
            outcome,
            Err(RequestError::Expired | RequestError::Malformed | RequestError::NotServed | RequestError::Status(504))
        ) {
            progress.relist_from = progress.position.take().map(|position| position.resource_version);
        }
        // A server that ends every watch at once must not be asked in a tight loop.
        sleep_until(started + Duration::from_secs(1)).await;
        outcome
    }
}

impl Progress {
    /// What the model should be told after a failure. One failure is routine: servers restart.
    fn coverage(&self, kind: Kind, error: &RequestError) -> Option<Coverage> {
        let is_forbidden = matches!(error, RequestError::Forbidden);
        if self.was_listed {
            return (is_forbidden || self.failures >= 2).then(|| Coverage::Stale(error.advice(kind)));
        }
        // Without pods or nodes, little is worth saying, so the first sync waits for them.
        let can_go_without = self.failures >= 3 && !matches!(kind, Kind::Pod | Kind::Node);
        (is_forbidden || can_go_without).then(|| Coverage::Missing(error.advice(kind)))
    }
}
