//! Pods that real programs refuse, cannot start, kill or take away.

mod admission;
mod departures;
mod kubelet;

use serde_json::{Value, json};

use crate::support::{
    Cluster, Status,
    manifest::{Manifest, deployment},
};

/// A subject, its symptom, its first cause, and words that its finding must have.
type Expected<'a> = (&'a str, &'a str, &'a str, &'a str);

/// Waits until every subject has its finding with a next step, which is not marked verified.
#[track_caller]
fn wait_for_all(cluster: &Cluster, expected: &[Expected]) -> Status {
    crate::support::eventually("every cause", || {
        let status = cluster.status("default");
        let is_met = |(name, symptom, cause, words): &Expected| {
            status.finding(symptom, name).is_some_and(|it| {
                it["causes"][0] == *cause && it.to_string().contains(words) && it["fixes"][0]["verified"] == false
            })
        };
        let found = |name: &str| {
            Vec::from_iter(
                status.findings().iter().filter(|it| it["subject"]["name"] == name).map(|it| it["summary"].to_string()),
            )
        };
        let unmet: Vec<_> =
            expected.iter().filter(|it| !is_met(it)).map(|it| format!("{it:?}: {:?}", found(it.0))).collect();
        if unmet.is_empty() { Ok(status) } else { Err(unmet.join("\n")) }
    })
}

/// Runs a finding's first fix as it is printed.
#[track_caller]
fn apply_first_fix(cluster: &Cluster, status: &Status, symptom: &str, name: &str) {
    let finding = status.finding(symptom, name).unwrap();
    cluster.shell(finding["fixes"][0]["command"].as_str().unwrap_or_else(|| panic!("{finding:#}"))).unwrap();
}

fn web(name: &str) -> Manifest {
    deployment("default", name)
}

/// The Deployment's template under another kind of owner.
fn owned_as(kind: &str, deployment: Manifest) -> Manifest {
    let mut object = deployment.0;
    object["kind"] = kind.into();
    let spec = object["spec"].as_object_mut().unwrap();
    if kind != "StatefulSet" {
        spec.remove("replicas");
    }
    if kind == "Job" {
        spec.remove("selector");
        spec["template"]["spec"]["restartPolicy"] = "Never".into();
        object["apiVersion"] = "batch/v1".into();
    }
    Manifest(object)
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, rest: Value) -> Manifest {
    let metadata =
        if namespace.is_empty() { json!({"name": name}) } else { json!({"name": name, "namespace": namespace}) };
    Manifest(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})).with(rest)
}
