//! Prometheus metrics. Those about findings are made anew for each scrape, so a series ends when its finding does.

use std::{collections::BTreeSet, time::Duration};

use holdup_api::{Severity, Symptom};
use holdup_diagnosis::printable;
use holdup_model::Coverage;
use prometheus::{
    Gauge, Histogram, HistogramOpts, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, Result, TextEncoder,
};

use crate::snapshot::Snapshot;

/// How many blocking budgets get a series of their own. `holdup_findings` counts them all.
const BUDGET_SERIES: usize = 2000;

pub struct Metrics {
    lasting: Registry,
    writes: IntCounterVec,
    run_seconds: Histogram,
    last_run: Gauge,
    pub events_pending: IntGauge,
}

fn register<M: prometheus::core::Collector + Clone + 'static>(registry: &Registry, metric: Result<M>) -> Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone())).map(|()| metric)
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let lasting = Registry::new();
        let build = Opts::new("holdup_build_info", "Always 1.").const_label("version", env!("CARGO_PKG_VERSION"));
        register(&lasting, IntGauge::with_opts(build))?.set(1);
        let writes =
            Opts::new("holdup_writes_total", "Writes to the API server, by what was written and how it ended.");
        let runs = HistogramOpts::new("holdup_diagnosis_duration_seconds", "How long one run of the engine takes.");
        let metrics = Self {
            writes: register(&lasting, IntCounterVec::new(writes, &["resource", "result"]))?,
            run_seconds: register(&lasting, Histogram::with_opts(runs))?,
            last_run: register(
                &lasting,
                Gauge::new(
                    "holdup_last_diagnosis_timestamp_seconds",
                    "When the engine last ran. It runs at least once a minute.",
                ),
            )?,
            events_pending: register(
                &lasting,
                IntGauge::new("holdup_events_pending", "Events that are waiting for their turn to be written."),
            )?,
            lasting,
        };
        for resource in ["status", "event"] {
            for result in ["ok", "conflict", "error"] {
                metrics.writes.get_metric_with_label_values(&[resource, result])?;
            }
        }
        Ok(metrics)
    }

    pub fn record_run(&self, took: Duration) {
        self.run_seconds.observe(took.as_secs_f64());
        self.last_run.set(crate::now().unix() as f64);
    }

    pub fn record_write(&self, resource: &str, result: &str) {
        self.writes.with_label_values(&[resource, result]).inc();
    }

    pub fn render(&self, snapshot: Option<&Snapshot>) -> Result<String> {
        let current = Registry::new();
        register(&current, IntGauge::new("holdup_synced", "1 once the first full sync has finished."))?
            .set(snapshot.is_some().into());
        if let Some(snapshot) = snapshot {
            describe(snapshot, &current)?;
        }
        TextEncoder::new().encode_to_string(&[current.gather(), self.lasting.gather()].concat())
    }
}

fn describe(snapshot: &Snapshot, registry: &Registry) -> Result<()> {
    let gauge =
        |name: &str, help: &str, labels: &[&str]| register(registry, IntGaugeVec::new(Opts::new(name, help), labels));
    let count = |number: usize| i64::try_from(number).unwrap_or(i64::MAX);

    let help = "Current findings. Each counts once, under its first cause, however many diagnoses cover it.";
    let findings = gauge("holdup_findings", help, &["symptom", "cause", "severity", "namespace"])?;
    let help = "Nodes that could not be drained because of this PodDisruptionBudget.";
    let (held, mut budgets) = (gauge("holdup_budget_blocked_nodes", help, &["namespace", "budget"])?, 0);
    let mut counted = BTreeSet::new();
    let reported = snapshot.outcome.answers.values().flat_map(|answer| &answer.findings).map(|it| &it.finding);
    for finding in reported.filter(|finding| counted.insert(&finding.id)) {
        let namespace = printable(&finding.subject.key.namespace);
        let labels = [finding.symptom.as_str(), finding.first_cause().as_str(), finding.severity.as_str(), &namespace];
        findings.get_metric_with_label_values(&labels)?.inc();
        if finding.symptom == Symptom::BudgetBlocked
            && finding.severity > Severity::Info
            && finding.held_nodes > 0
            && budgets < BUDGET_SERIES
        {
            held.get_metric_with_label_values(&[&namespace, &printable(&finding.subject.key.name)])?
                .set(count(finding.held_nodes));
            budgets += 1;
        }
    }

    let gaps = gauge("holdup_gaps", "Things that could not be read, for each valid ClusterDiagnosis.", &["diagnosis"])?;
    for (name, answer) in &snapshot.outcome.answers {
        gaps.get_metric_with_label_values(&[name])?.set(count(answer.gaps.len()));
    }
    let watches = gauge("holdup_watch_up", "1 while a kind has been listed and its changes are arriving.", &["kind"])?;
    for (kind, coverage) in &snapshot.coverage {
        watches.get_metric_with_label_values(&[kind.name()])?.set((*coverage == Coverage::Complete).into());
    }
    let objects = gauge("holdup_objects", "Objects in the model.", &["kind"])?;
    for (kind, number) in snapshot.object_counts {
        objects.get_metric_with_label_values(&[kind.name()])?.set(count(number));
    }
    let dropped =
        IntGauge::new("holdup_events_dropped", "Events that are due but over the cap, and so are not written.");
    register(registry, dropped)?.set(count(snapshot.announcements.dropped));
    Ok(())
}
