//! Programs that are killed.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use holdup_lab::{Fate, Server};

use super::drill::Drill;
use crate::support::{AS_REPLICA, Operator, until};

#[test]
fn an_api_server_restart() {
    let drill = Drill::new();
    let operator = drill.operator(&[]);
    drill.cluster.kill_server(Server::Api);
    drill.assert_blind(&operator);
    drill.cluster.start_server(Server::Api).unwrap();
    drill.change_the_cluster();
    drill.assert_recovers(operator);
}

#[test]
fn an_etcd_restart() {
    let drill = Drill::new();
    let operator = drill.operator(&[AS_REPLICA]);
    drill.cluster.kill_server(Server::Etcd);
    // The API server keeps serving watches from its cache, and nothing can change. Only the Lease shows the fault.
    operator.wait_for_metric("holdup_leader", 0.0);
    assert_eq!((operator.metric("holdup_findings", &[]), operator.get("/healthz").0), (None, 200));
    drill.cluster.start_server(Server::Etcd).unwrap();
    drill.change_the_cluster();
    drill.assert_recovers(operator);
}

#[test]
fn sigkill_in_the_middle_of_a_write() {
    let drill = Drill::new();
    drill.operator(&[]).stop();
    drill.change_the_cluster();
    let cluster = &drill.cluster;
    // Each operator dies after the server has stored its write, and before it hears so.
    let has_landed: [(&str, &dyn Fn() -> bool); 2] = [
        ("/status", &|| cluster.status("default").subjects().contains(&"new")),
        ("/events", &|| cluster.events().len() > 2),
    ];
    for (path, has_landed) in has_landed {
        let is_caught = Arc::new(AtomicBool::new(false));
        let caught = is_caught.clone();
        drill.proxy.decide(move |request| {
            let is_it = request.method != "GET" && request.path().ends_with(path);
            caught.fetch_or(is_it, Ordering::Relaxed);
            if is_it { Fate::AnswerLost } else { Fate::Passed }
        });
        let operator = Operator::spawn(cluster, &drill.kubeconfig, &[]);
        until("the write to land", || is_caught.load(Ordering::Relaxed) && has_landed(), |it| *it);
        operator.process.kill();
    }
    drill.proxy.decide(|_| Fate::Passed);
    drill.assert_recovers(Operator::spawn(cluster, &drill.kubeconfig, &[]));
}
