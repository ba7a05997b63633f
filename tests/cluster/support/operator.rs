use std::{
    path::Path,
    sync::atomic::{AtomicU32, Ordering},
};

use holdup_lab::{Lab, Process};
use serde_json::{Value, json};

use super::{Cluster, cli::HOLDUP, eventually, http_get, until};

/// The flag for the Lease that the operator's account may use.
pub const AS_REPLICA: &str = "--lease=default/holdup";

/// A running `holdup operator`. Dropping it sends SIGKILL.
pub struct Operator<'a> {
    pub process: Process,
    lab: &'a Lab,
    pub address: String,
}

impl<'a> Operator<'a> {
    /// Runs with only the shipped role's rights, and returns once it has synced.
    pub fn start(cluster: &'a Cluster, flags: &[&str]) -> Self {
        let operator = Self::spawn(cluster, &cluster.operator_kubeconfig(), flags);
        until("the first sync", || operator.get("/readyz"), |(code, _)| *code == 200);
        operator
    }

    /// Returns once it listens.
    pub fn spawn(lab: &'a Lab, kubeconfig: &Path, flags: &[&str]) -> Self {
        let mut command = lab.command(HOLDUP);
        command.args(["operator", "--listen", "127.0.0.1:0"]).args(flags).env("KUBECONFIG", kubeconfig);
        let process = lab.spawn("holdup", command).unwrap();
        let address = eventually("the operator to listen", || {
            let log = process.log();
            assert!(process.exit_status().is_none(), "the operator ended:\n{log}");
            let address = |line| Some(serde_json::from_str::<Value>(line).ok()?["listen"].as_str()?.to_owned());
            log.lines().find_map(address).ok_or(log.clone())
        });
        Self { process, lab, address }
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        http_get(&format!("http://{}{path}", self.address)).unwrap()
    }

    #[track_caller]
    pub fn wait_for_metric(&self, name: &str, value: f64) {
        until(&format!("{name} to be {value}"), || self.metric(name, &[]), |found| *found == Some(value));
    }

    /// The sum of the series that have these labels, or `None` if there is no such series.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let page = self.get("/metrics").1;
        let values = page.lines().filter_map(|line| {
            let (series, value) = line.rsplit_once(' ')?;
            let has_labels = labels.iter().all(|(key, value)| series.contains(&format!("{key}=\"{value}\"")));
            (series.split('{').next() == Some(name) && has_labels).then(|| value.parse::<f64>().unwrap())
        });
        values.reduce(|sum, value| sum + value)
    }

    /// Makes the engine run several times and waits for the Event queue to empty, so that a test can then assert
    /// that something was not written.
    pub fn settle(&self) {
        static NUDGES: AtomicU32 = AtomicU32::new(0);
        let runs = || self.metric("holdup_diagnosis_duration_seconds_count", &[]);
        for _ in 0..4 {
            let before = runs();
            let label = json!({"metadata": {"labels": {"nudge": NUDGES.fetch_add(1, Ordering::Relaxed).to_string()}}});
            self.lab.api().merge_patch("/api/v1/namespaces/kube-public", &label).unwrap();
            until("the engine to run", runs, |now| *now > before);
        }
        until("an empty Event queue", || self.metric("holdup_events_pending", &[]), |left| *left == Some(0.0));
    }

    /// Sends SIGTERM, and checks that the exit is clean and that the whole log is JSON with no errors.
    pub fn stop(self) {
        assert_eq!(self.process.terminate().unwrap().code(), Some(0));
        for line in self.process.log().lines() {
            let entry: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            assert_ne!(entry["level"], "ERROR", "{line}");
        }
    }
}

impl Drop for Operator<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.process.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The end of the operator's log:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"));
        }
    }
}
