//! Tests that start labs.

mod cleanup;
mod control_plane;
mod kubelet;

use std::time::Duration;

use serde_json::{Value, json};

use crate::{BUSYBOX_IMAGE, Lab, wait_for};

const PODS: &str = "/api/v1/namespaces/default/pods";
const TIMEOUT: Duration = Duration::from_secs(120);

fn pod(name: &str, script: &str) -> Value {
    let container = json!({"name": "app", "image": BUSYBOX_IMAGE, "command": ["sh", "-c", script]});
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 1},
    })
}

/// Returns the object at `path` once it passes the check.
#[track_caller]
fn wait_until(lab: &Lab, path: &str, check: impl Fn(&Value) -> bool) -> Value {
    match wait_for(path, TIMEOUT, || lab.api().get(path).ok().filter(&check)) {
        Ok(object) => object,
        Err(error) => panic!("{error}; it is now {:?}", lab.api().get(path).map(|object| object.to_string())),
    }
}

fn readiness(object: &Value) -> Option<&str> {
    object["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == "Ready")?["status"].as_str()
}

fn is_ready(object: &Value) -> bool {
    readiness(object) == Some("True")
}

fn first_container(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}
