//! A seeded cluster of 5,000 nodes and 150,000 pods, decoded from JSON as a real one would be.

use fastrand::Rng;
use holdup_model::{Kind, Model, Time, Update, decode};
use serde_json::{Value, json};

pub const NODES: usize = 5000;
const WORKLOADS: usize = 14_500;
const REPLICAS: usize = 10;
const CREATED: &str = "2026-01-01T00:00:00Z";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// The Deployments in the namespace `stuck`. Each has three replicas, one of them Pending.
pub const STUCK: [&str; 4] = ["too-big", "full-pool", "label-typo", "spread-and-anti-affinity"];

struct Builder {
    model: Model,
    rng: Rng,
    /// When the first zone was lost, if it was.
    lost: Option<Time>,
}

pub fn cluster() -> Model {
    build(None)
}

pub fn with_lost_zone(at: Time) -> Model {
    build(Some(at))
}

fn build(lost: Option<Time>) -> Model {
    let mut builder = Builder { model: Model::default(), rng: Rng::with_seed(1), lost };
    for index in 0..NODES {
        builder.node(index);
    }
    builder.put(Kind::DaemonSet, json!({"metadata": meta("system", "logs", json!({}))}));
    for node in 0..NODES {
        builder.pod("system", &format!("logs-{node}"), ("DaemonSet", "logs"), &template("logs", "100m"), Some(node));
    }
    for index in 0..WORKLOADS {
        builder.workload(index);
    }
    for name in STUCK {
        builder.stuck(name);
    }
    for kind in Kind::ALL.iter().filter(|kind| !kind.is_read_on_demand()) {
        builder.model.apply(Update::ListEnded(*kind));
    }
    builder.model
}

fn meta(namespace: &str, name: &str, labels: Value) -> Value {
    json!({"namespace": namespace, "name": name, "uid": format!("{namespace}-{name}"), "labels": labels,
        "creationTimestamp": CREATED})
}

fn owned(mut meta: Value, (kind, name): (&str, &str)) -> Value {
    let uid = format!("{}-{name}", meta["namespace"].as_str().unwrap_or_default());
    meta["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": true}]);
    meta
}

fn template(app: &str, cpu: &str) -> Value {
    let container =
        |name, cpu| json!({"name": name, "image": app, "resources": {"requests": {"cpu": cpu, "memory": "256Mi"}}});
    json!({"metadata": {"labels": {"app": app, "tier": "web"}},
        "spec": {"containers": [container("app", cpu), container("proxy", "20m")]}})
}

fn spread(template: &mut Value, app: &str) {
    let constraint = json!({"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}}});
    template["spec"]["topologySpreadConstraints"] = json!([constraint]);
}

fn keep_apart(template: &mut Value, app: &str) {
    let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}});
    template["spec"]["affinity"] =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
}

impl Builder {
    fn put(&mut self, kind: Kind, object: Value) {
        self.model.apply(Update::Put(decode(kind, object.to_string().as_bytes(), "")));
    }

    fn node(&mut self, index: usize) {
        let name = format!("ip-10-0-{index:04}.eu-west-1.compute.internal");
        let mut labels = json!({HOST: name, ZONE: format!("zone-{}", index % 3),
            "pool": format!("pool-{}", index % 20), "disk": "ssd"});
        (0..10).for_each(|extra| labels[format!("example.test/label-{extra}")] = json!("value"));
        let mut taints = if index % 20 == 19 {
            json!([{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}])
        } else {
            json!([])
        };
        let mut status = json!({"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}]});
        if let Some(at) = self.lost.filter(|_| index.is_multiple_of(3)).map(|at| at.to_string()) {
            taints = json!([{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule", "timeAdded": at}]);
            status["conditions"] = json!([{"type": "Ready", "status": "Unknown", "lastTransitionTime": at}]);
        }
        self.put(
            Kind::Node,
            json!({"metadata": meta("", &name, labels), "spec": {"taints": taints}, "status": status}),
        );
    }

    fn pod(&mut self, namespace: &str, name: &str, owner: (&str, &str), template: &Value, node: Option<usize>) {
        let mut pod = json!({"metadata": owned(meta(namespace, name, template["metadata"]["labels"].clone()), owner),
            "spec": template["spec"]});
        pod["status"] = match node {
            Some(index) => {
                pod["spec"]["nodeName"] = json!(format!("ip-10-0-{index:04}.eu-west-1.compute.internal"));
                json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
            }
            None => json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}),
        };
        self.put(Kind::Pod, pod);
    }

    fn deployment(&mut self, namespace: &str, name: &str, template: &Value, nodes: &[Option<usize>]) {
        let (set, spec) = (format!("{name}-5d98bf949"), json!({"replicas": nodes.len(), "template": template}));
        self.put(Kind::Deployment, json!({"metadata": meta(namespace, name, json!({})), "spec": spec}));
        self.put(
            Kind::ReplicaSet,
            json!({"metadata": owned(meta(namespace, &set, json!({})), ("Deployment", name)), "spec": spec}),
        );
        for (index, node) in nodes.iter().enumerate() {
            self.pod(namespace, &format!("{set}-{index}"), ("ReplicaSet", &set), template, *node);
        }
    }

    /// A fifth spread by zone, a fifth keep apart, and a fifth have a budget, of which one in a hundred blocks.
    fn workload(&mut self, index: usize) {
        let (namespace, name) = (format!("team-{}", index % 499), format!("service-{index}"));
        let mut template = template(&name, &format!("{}m", self.rng.u32(200..600)));
        match self.rng.u8(..5) {
            0 => spread(&mut template, &name),
            1 => keep_apart(&mut template, &name),
            _ => {}
        }
        let nodes: Vec<_> = (0..REPLICAS).map(|replica| Some((index * REPLICAS + replica) * 7 % NODES)).collect();
        self.deployment(&namespace, &name, &template, &nodes);
        if index.is_multiple_of(5) {
            let allowed = u8::from(!index.is_multiple_of(500));
            let spec = json!({"maxUnavailable": allowed, "selector": {"matchLabels": {"app": name}}});
            let budget = json!({"metadata": meta(&namespace, &name, json!({})), "spec": spec,
                "status": {"disruptionsAllowed": allowed}});
            self.put(Kind::PodDisruptionBudget, budget);
        }
    }

    fn stuck(&mut self, name: &str) {
        let mut template = template(
            name,
            match name {
                "too-big" => "20",
                "label-typo" => "100m",
                _ => "8",
            },
        );
        match name {
            "full-pool" => template["spec"]["nodeSelector"] = json!({"pool": "pool-3"}),
            "label-typo" => template["spec"]["nodeSelector"] = json!({"disk": "sdd"}),
            "spread-and-anti-affinity" => {
                spread(&mut template, name);
                keep_apart(&mut template, name);
            }
            _ => {}
        }
        self.deployment("stuck", name, &template, &[Some(3), Some(23), None]);
    }
}
