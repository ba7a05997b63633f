//! Every write to the cluster goes through here, to be paced, bounded in time and counted.

use std::{sync::Arc, time::Duration};

use holdup_source::RequestError;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until, timeout},
};

use crate::metrics::Metrics;

/// Ten writes a second.
const SPACING: Duration = Duration::from_millis(100);
const DEADLINE: Duration = Duration::from_secs(20);

pub struct Writes {
    next_turn: Mutex<Instant>,
    metrics: Arc<Metrics>,
}

impl Writes {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self { next_turn: Mutex::new(Instant::now()), metrics }
    }

    pub async fn make<T>(
        &self,
        resource: &'static str,
        write: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, RequestError> {
        {
            let mut next_turn = self.next_turn.lock().await;
            sleep_until(*next_turn).await;
            *next_turn = Instant::now() + SPACING;
        }
        let outcome = match timeout(DEADLINE, write).await {
            Ok(answer) => answer.map_err(RequestError::from),
            Err(_) => Err(RequestError::timed_out()),
        };
        let result = match outcome {
            Ok(_) => "ok",
            Err(RequestError::Status(409)) => "conflict",
            Err(_) => "error",
        };
        self.metrics.record_write(resource, result);
        outcome
    }
}
