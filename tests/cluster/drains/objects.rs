//! Owners and budgets beyond those that every test has.

use serde_json::{Value, json};

use crate::support::{
    Cluster, eventually,
    manifest::{Manifest, deployment},
};

/// A workload of any built-in kind with this many pods, labelled `app=NAME`.
pub fn workload(kind: &str, namespace: &str, name: &str, pods: usize) -> Manifest {
    let mut object = deployment(namespace, name).replicas(pods).with(json!({"kind": kind}));
    match kind {
        "StatefulSet" => object.with(json!({"spec": {"serviceName": name, "podManagementPolicy": "Parallel"}})),
        "DaemonSet" => {
            object.0["spec"].as_object_mut().unwrap().remove("replicas");
            object
        }
        "Job" => {
            object.0["spec"] = json!({"parallelism": pods, "template": object.0["spec"]["template"]});
            object.with(json!({"apiVersion": "batch/v1"})).pod_spec(json!({"restartPolicy": "Never"}))
        }
        _ => object,
    }
}

pub fn budget_with(namespace: &str, name: &str, spec: Value) -> Manifest {
    let metadata = json!({"namespace": namespace, "name": name});
    Manifest(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}))
}

/// Defines `Herd`, which has the scale subresource, and `Flock`, which lacks it.
pub fn define_custom_owners(cluster: &Cluster) {
    let scale = json!({"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}});
    for (kind, subresources) in [("Herd", scale), ("Flock", json!({}))] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": subresources});
        cluster.put([Manifest(json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.lab.test")},
            "spec": {"group": "lab.test", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [version]},
        }))]);
        eventually("the custom kind to be served", || cluster.try_run(&format!("get {plural}")));
    }
}

/// Creates a custom owner, and returns the metadata that makes a pod its own.
pub fn custom_owner(cluster: &Cluster, kind: &str, namespace: &str, name: &str, replicas: usize) -> Value {
    let object =
        json!({"apiVersion": "lab.test/v1", "kind": kind, "metadata": {"name": name}, "spec": {"replicas": replicas}});
    let made = cluster
        .api()
        .post(&format!("/apis/lab.test/v1/namespaces/{namespace}/{}s", kind.to_lowercase()), &object)
        .unwrap();
    let owner = json!({"apiVersion": "lab.test/v1", "kind": kind, "name": name, "uid": made["metadata"]["uid"],
        "controller": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}

/// Whether the simulator has made the pod what it is going to be, or the scheduler has refused it.
pub fn is_settled(pod: &Value) -> bool {
    let condition = |kind: &str| pod["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == kind).cloned();
    let wanted = if pod["metadata"]["annotations"]["lab.test/ready"] == "false" { "False" } else { "True" };
    condition("PodScheduled").is_some_and(|it| it["status"] == "False")
        || condition("Ready").is_some_and(|it| it["status"] == wanted)
}
