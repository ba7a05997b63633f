//! A user with rights to one namespace.

use crate::support::{
    Cluster,
    cli::holdup,
    manifest::{budget, deployment},
    until,
};

#[test]
fn one_namespace_gets_every_answer_that_it_allows() {
    let cluster = Cluster::with_nodes(&["w0"]);
    cluster.add_namespace("shop");
    cluster.put([
        deployment("shop", "web").cpu("64"),
        deployment("shop", "db"),
        deployment("default", "hid").cpu("64"),
    ]);
    cluster.wait_for_rollout("shop", "db");
    cluster.put([budget("shop", "db", "db", 1)]);
    cluster.run("-n shop create rolebinding dev --clusterrole=view --user=dev");
    cluster.run("-n shop wait pdb/db --for=jsonpath={.status.currentHealthy}=1 --timeout=120s");
    cluster.run("-n shop wait pod -l app=web --for=condition=PodScheduled=false --timeout=120s");
    until("the role", || cluster.try_run("--as=dev -n shop get pods"), Result::is_ok).unwrap();

    let later = k8s_openapi::jiff::Timestamp::now() + k8s_openapi::jiff::SignedDuration::from_mins(5);
    let run = |arguments: &str| holdup(&cluster, &format!("--as dev --now {later:.0} {arguments}"));
    let snapshot = cluster.dir().join("snapshot").display().to_string();
    assert_eq!(run(&format!("-n shop snapshot {snapshot}")).code, Some(0));
    for arguments in ["-n shop", &format!("--from {snapshot}")] {
        let report = run(&format!("{arguments} -o json")).report();
        assert_eq!(report.subjects(), ["db", "web"]);
        let pending = report.finding("Unschedulable", "web").unwrap().to_string();
        assert!(pending.contains("1 Insufficient cpu") && !pending.contains("\"verified\":true"), "{pending}");
        assert!(report.gaps().contains(&"Node") && !report.0.to_string().contains("hid"), "{report:?}");
    }
    let text = run("-n shop deploy/web").stdout;
    assert!(text.contains("Not checked") && text.contains("RBAC") && text.contains("--as=dev"), "{text}");
    assert!(!run("-n shop drain w0").stdout.contains("Not blocked"));

    // With no pods at all there is no answer, which a script must not take for health.
    for arguments in ["-n default --fail-on warning", &format!("-n default snapshot {snapshot}")] {
        run(arguments).assert_refused(&["RBAC forbids", "namespace default", "-n"]);
    }
}
