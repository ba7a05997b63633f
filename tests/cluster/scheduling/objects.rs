//! The objects of the scenes. A stage puts them in its own namespace.

use serde_json::{Value, json};

use crate::support::manifest::{Manifest, deployment, pod};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// The Deployment that a scene is about.
pub fn web() -> Manifest {
    app("web")
}

pub fn app(name: &str) -> Manifest {
    deployment("", name)
}

pub fn bare_pod(name: &str) -> Manifest {
    pod("", name)
}

/// The Deployment's template under another kind of owner.
pub fn owned_by(kind: &str, deployment: Manifest) -> Manifest {
    let mut object = deployment.with(json!({"kind": kind}));
    let spec = object.0["spec"].as_object_mut().unwrap();
    match kind {
        "DaemonSet" => drop(spec.remove("replicas")),
        "StatefulSet" => drop(spec.insert("serviceName".into(), "none".into())),
        "Job" | "CronJob" => {
            let mut job = json!({"parallelism": spec["replicas"], "template": spec["template"]});
            job["template"]["spec"]["restartPolicy"] = "Never".into();
            let yearly = json!({"schedule": "0 0 1 1 *", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": job}});
            object.0["spec"] = if kind == "Job" { job } else { yearly };
            object.0["apiVersion"] = "batch/v1".into();
        }
        _ => {}
    }
    object
}

pub fn container(name: &str, requests: Value) -> Value {
    json!({"name": name, "image": holdup_lab::BUSYBOX_IMAGE, "resources": {"requests": requests}})
}

/// A pod spec with one required rule, of `podAffinity` or `podAntiAffinity`, about the pods of an app.
pub fn by_host(rule: &str, app: &str) -> Value {
    json!({"affinity": {rule: {REQUIRED: [{"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}}]}}})
}

pub fn host_port(port: u16) -> Value {
    json!({"ports": [{"containerPort": port, "hostPort": port}]})
}

pub fn quota(hard: Value) -> Manifest {
    namespaced("ResourceQuota", "quota", json!({"hard": hard}))
}

pub fn limit_range(for_containers: Value) -> Manifest {
    let rule = Manifest(for_containers).with(json!({"type": "Container"}));
    namespaced("LimitRange", "range", json!({"limits": [rule.0]}))
}

pub fn namespaced(kind: &str, name: &str, spec: Value) -> Manifest {
    Manifest(json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": "", "name": name}, "spec": spec}))
}

pub fn cluster_wide(api_version: &str, kind: &str, name: &str, fields: Value) -> Manifest {
    Manifest(fields).with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}))
}

/// A class with no provisioner, whose claims wait for their pod.
pub fn local_class(name: &str) -> Manifest {
    let fields = json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
    cluster_wide("storage.k8s.io/v1", "StorageClass", name, fields)
}

pub fn local_volume(class: &str, node: &str) -> Manifest {
    let term = json!({"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]});
    let spec = json!({
        "storageClassName": class, "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/disk"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    });
    cluster_wide("v1", "PersistentVolume", node, json!({"spec": spec}))
}

pub fn claim_spec(class: &str) -> Value {
    json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
}

/// A StatefulSet in which each pod has a claim of the class.
pub fn with_claims(class: &str, deployment: Manifest) -> Manifest {
    let claims = json!([{"metadata": {"name": "data"}, "spec": claim_spec(class)}]);
    owned_by("StatefulSet", deployment).with(json!({"spec": {"volumeClaimTemplates": claims}}))
}
