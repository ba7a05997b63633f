//! What takes two nodes: a volume that one holds, and a kubelet that is short of everything.

use holdup_lab::Lab;
use serde_json::{Value, json};

use crate::{
    failing::{object, wait_for_all},
    support::{
        Cluster, Operator, eventually,
        manifest::{diagnosis, pod},
    },
};

#[test]
fn a_held_volume_and_a_node_under_pressure_are_found() {
    let cluster = Cluster::start(Lab::builder().kubelets(2));
    let _operator = Operator::start(&cluster, &[]);
    let on = |node: &str, name| pod("default", name).node_selector("kubernetes.io/hostname", node);
    let mounting = |node, name| {
        on(node, name)
            .pod_spec(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}))
            .container(json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}))
    };
    let size = json!({"storage": "1Gi"});
    let volume = json!({"accessModes": ["ReadWriteOnce"], "capacity": size, "csi": {"driver": "disk.example.test", "volumeHandle": "1"}});
    cluster.put([
        diagnosis("default", json!({})),
        object("v1", "PersistentVolume", "", "disk", json!({"spec": volume})),
        object(
            "v1",
            "PersistentVolumeClaim",
            "default",
            "data",
            json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": size}}}),
        ),
        mounting("node-1", "first"),
        on("node-2", "victim").cpu("10m"),
    ]);
    // No driver runs here, so the test answers for its controller.
    let attachments = "/apis/storage.k8s.io/v1/volumeattachments";
    let attachment =
        eventually("the request to attach", || cluster.api().list(attachments).unwrap().pop().ok_or(String::new()));
    let path = format!("{attachments}/{}/status", attachment["metadata"]["name"].as_str().unwrap());
    cluster.api().merge_patch(&path, &json!({"status": {"attached": true}})).unwrap();
    cluster.put([mounting("node-2", "second")]);
    wait_for_all(
        &cluster,
        &[("second", "StartBlocked", "VolumeAttach", "still attached to node node-1, for pod first")],
    );

    let evict_below = |thresholds: Value| {
        let settings = cluster.dir().join("nodes/node-2/kubelet.json");
        let mut config: Value = serde_json::from_slice(&std::fs::read(&settings).unwrap()).unwrap();
        config["evictionHard"] = thresholds;
        cluster.stop("node-2").unwrap();
        std::fs::write(&settings, config.to_string()).unwrap();
        cluster.start("node-2").unwrap();
    };
    // A kubelet that is short of memory alone still admits a pod with a request, and then evicts it.
    evict_below(json!({"memory.available": "99.9999%"}));
    let status = wait_for_all(
        &cluster,
        &[
            ("node-2", "NodePressure", "Memory", "low on memory"),
            ("victim", "Displaced", "NodePressure", "node node-2 ran low on memory"),
        ],
    );
    let root = &status.finding("NodePressure", "node-2").unwrap()["id"];
    assert_eq!(status.finding("Displaced", "victim").unwrap()["causedBy"][0], *root);

    evict_below(json!({"nodefs.available": "99.99%", "pid.available": "99.999%"}));
    wait_for_all(
        &cluster,
        &[
            ("node-2", "NodePressure", "Disk", "disk and process ids"),
            ("first", "StartBlocked", "VolumeMount", "disk.example.test, is not running on node node-1"),
        ],
    );
}
