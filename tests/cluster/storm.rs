//! Hundreds of findings at once.

use serde_json::json;

use crate::support::{
    Cluster, Operator,
    manifest::{deployment, diagnosis, pod},
    until,
};

const WORKLOADS: usize = 300;

#[test]
fn a_storm_keeps_the_status_bounded_and_tells_the_worst_first() {
    let cluster = Cluster::with_nodes(&["w0"]);
    // Each has one replica that runs and one that cannot, which is only a warning.
    for number in 0..3 {
        let port = json!({"ports": [{"containerPort": 80, "hostPort": 8000 + number}]});
        cluster.put([deployment("default", &format!("a-degraded-{number}")).replicas(2).container(port)]);
    }
    for number in 0..WORKLOADS {
        let down = deployment("default", &format!("down-{number:0>45}")).cpu("64");
        cluster.api().post("/apis/apps/v1/namespaces/default/deployments", &down.0).unwrap();
    }
    let judged = || {
        let pods = cluster.api().list("/api/v1/namespaces/default/pods").unwrap();
        let conditions = pods.iter().flat_map(|pod| pod["status"]["conditions"].as_array().into_iter().flatten());
        conditions
            .filter(|it| it["reason"] == "Unschedulable" || it["type"] == "Ready" && it["status"] == "True")
            .count()
    };
    until("every pod to run or be turned down", judged, |count| *count == WORKLOADS + 6);
    cluster.put([diagnosis("default", json!({"patienceSeconds": 0, "events": {"maxPodsPerFinding": 0}}))]);
    let operator = Operator::start(&cluster, &[]);

    let events = until("an Event on each workload", || cluster.events(), |events| events.len() >= WORKLOADS + 3);
    let names: Vec<_> = events.iter().map(|event| event["regarding"]["name"].as_str().unwrap()).collect();
    assert_eq!(names.iter().position(|name| name.starts_with("a-degraded")), Some(WORKLOADS));
    let time = |index: usize| events[index]["eventTime"].as_str().unwrap().parse::<k8s_openapi::jiff::Timestamp>();
    let took = time(WORKLOADS).unwrap().duration_since(time(0).unwrap());
    assert!(took.as_secs() >= 29, "{WORKLOADS} Events in {took:?} is over ten a second");

    let status = cluster.status("default");
    let counts = &status.0["counts"];
    assert_eq!((&counts["critical"], &counts["warning"]), (&json!(WORKLOADS), &json!(3)));
    assert!(status.0.to_string().len() < 256 << 10);
    assert!(counts["omitted"].as_u64() > Some(0), "{counts}");
    assert_eq!(counts["omitted"], WORKLOADS + 3 - status.findings().len());
    assert!(status.findings().iter().all(|finding| finding["severity"] == "critical"));
    assert_eq!(operator.metric("holdup_findings", &[]), Some(WORKLOADS as f64 + 3.0));

    // The findings that the status omits are not announced again either.
    operator.stop();
    let writes = cluster.operator_writes();
    let operator = Operator::start(&cluster, &[]);
    operator.settle();
    assert_eq!(cluster.operator_writes()[writes.len()..], [] as [String; 0]);
    cluster.put([pod("default", "last").cpu("64")]);
    cluster.wait_for_events("Pod", "last", &["Unschedulable"]);
    assert_eq!(cluster.events().len(), WORKLOADS + 4);
}
