//! Lost nodes, with the real node, eviction and workload controllers.

mod held_back;
mod kubelet;
mod recovery;

use holdup_model::Time;
use serde_json::{Value, json};

use crate::support::{Cluster, manifest::Manifest, until};

const INCIDENTS: &str = "/apis/holdup.dev/v1alpha1/nodeincidents";

fn tolerating(seconds: i64, manifest: Manifest) -> Manifest {
    let toleration = json!({"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute",
        "tolerationSeconds": seconds});
    manifest.pod_spec(json!({"tolerations": [toleration]}))
}

/// The node's, oldest first.
fn incidents(cluster: &Cluster, node: &str) -> Vec<Value> {
    cluster.api().list(&format!("{INCIDENTS}?labelSelector=holdup.dev/node%3D{node}")).unwrap()
}

/// The timeline of the node's latest incident, once it passes.
#[track_caller]
fn recorded(cluster: &Cluster, node: &str, what: &str, passes: impl Fn(&Value) -> bool) -> Value {
    let latest = || incidents(cluster, node).pop().unwrap_or_default()["status"]["timeline"].take();
    until(what, latest, |timeline| !timeline.is_null() && passes(timeline))
}

/// The first pod whose name begins so, or null.
fn pod<'a>(timeline: &'a Value, prefix: &str) -> &'a Value {
    let mut pods = timeline["pods"].as_array().into_iter().flatten();
    pods.find(|pod| pod["name"].as_str().unwrap().starts_with(prefix)).unwrap_or(&Value::Null)
}

fn is_delayed_by(timeline: &Value, reason: &str) -> bool {
    timeline["delays"].as_array().into_iter().flatten().any(|delay| delay["reason"] == reason)
}

#[track_caller]
fn second(time: &Value) -> i64 {
    time.as_str().unwrap_or_else(|| panic!("{time} is no time")).parse::<Time>().unwrap().unix()
}

/// When the controller itself says that it evicted the pod.
fn evicted_at(cluster: &Cluster, pod: &Value) -> i64 {
    let path =
        format!("/api/v1/namespaces/{}/pods/{}", pod["namespace"].as_str().unwrap(), pod["name"].as_str().unwrap());
    let mark = |pod: Value| {
        let mut conditions = pod["status"]["conditions"].as_array().unwrap().iter();
        conditions.find(|it| it["reason"] == "DeletionByTaintManager").map(|it| second(&it["lastTransitionTime"]))
    };
    until("the eviction", || mark(cluster.api().get(&path).unwrap()), Option::is_some).unwrap()
}

#[track_caller]
fn assert_forecast_holds(cluster: &Cluster, pod: &Value) {
    let evicted = evicted_at(cluster, pod);
    assert!((evicted - second(&pod["evictionDueAt"])).abs() <= 2, "evicted at {}: {pod:#}", Time::from_unix(evicted));
}
