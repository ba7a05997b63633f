//! Random nodes, and the rules by which a pod picks among them.

use holdup_model::Kind;
use serde_json::{Value, json};

use super::{dice::Dice, world::World};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const ZONES: [&str; 3] = ["a", "b", "c"];
pub const GPU: &str = "lab.test/gpu";

const LABELS: [(&str, &[&str]); 3] =
    [(ZONE, &ZONES), ("disk", &["ssd", "hdd", ""]), ("rank", &["1", "05", "9", "top"])];
const TAINT_KEYS: [&str; 3] = ["team", "spot", "node.kubernetes.io/unschedulable"];
const EFFECTS: [&str; 3] = ["NoSchedule", "NoExecute", "PreferNoSchedule"];

pub fn add(world: &World) -> Vec<String> {
    let dice = &world.dice;
    dice.several(4..=9, |index| {
        let name = format!("n{index}");
        let mut labels = json!({
            HOST: dice.maybe(95, || &name), REGION: dice.maybe(50, || dice.pick(&["east", "west"])),
            OLD_ZONE: dice.maybe(15, || dice.pick(&ZONES)),
        });
        for (key, values) in LABELS {
            labels[key] = json!(dice.maybe(85, || dice.pick(values)));
        }
        let taint = |key| json!({"key": key, "value": dice.pick(&["", "x", "y"]), "effect": dice.pick(&EFFECTS)});
        let taints = dice.maybe(25, || dice.some_of(1..=2, &TAINT_KEYS).into_iter().map(taint).collect::<Value>());
        let room = json!({
            "cpu": dice.pick(&["2", "3500m", "4", "8"]), "memory": dice.pick(&["4Gi", "6G", "16Gi"]),
            "pods": dice.pick(&["3", "5", "110", "110", "110"]), "ephemeral-storage": dice.maybe(80, || "10Gi"),
            GPU: dice.maybe(50, || dice.pick(&["0", "2", "4"])), "hugepages-2Mi": dice.maybe(50, || "8Mi"),
        });
        let node = json!({
            "metadata": {"name": name, "labels": labels},
            "spec": {"unschedulable": dice.percent(10), "taints": taints},
            "status": {"capacity": room, "allocatable": room},
        });
        world.create(Kind::Node, node);
        name
    })
}

pub fn toleration(dice: &Dice) -> Value {
    let effect = dice.maybe(50, || dice.pick(&EFFECTS));
    match dice.number(1..=6) {
        1 => json!({"operator": "Exists", "effect": effect}),
        2..=4 => json!({"key": dice.pick(&TAINT_KEYS), "operator": "Exists", "effect": effect}),
        _ => json!({
            "key": dice.pick(&TAINT_KEYS), "operator": dice.maybe(50, || "Equal"),
            "value": dice.pick(&["", "x", "y"]), "effect": effect,
        }),
    }
}

pub fn selector(dice: &Dice) -> Value {
    dice.some_of(1..=2, &LABELS).into_iter().map(|(key, values)| (key, dice.pick(values))).collect()
}

/// A `NodeSelector`, as in a pod's or a volume's affinity.
pub fn affinity(world: &World) -> Value {
    let dice = &world.dice;
    let field = |_| {
        let name = if dice.percent(90) { dice.pick(&world.nodes) } else { "gone".to_owned() };
        json!({"key": "metadata.name", "operator": dice.pick(&["In", "In", "NotIn"]), "values": [name]})
    };
    let term = |_| match dice.number(1..=10) {
        1..=2 => json!({"matchFields": dice.several(1..=2, field)}),
        3 => json!({"matchFields": [field(0)], "matchExpressions": [expression(dice)]}),
        _ => json!({"matchExpressions": dice.several(1..=2, |_| expression(dice))}),
    };
    json!({"nodeSelectorTerms": dice.several(1..=2, term)})
}

fn expression(dice: &Dice) -> Value {
    let (key, values) = dice.pick(&LABELS);
    match dice.pick(&["In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]) {
        operator @ ("In" | "NotIn") => json!({"key": key, "operator": operator, "values": dice.some_of(1..=2, values)}),
        operator @ ("Gt" | "Lt") => {
            json!({"key": "rank", "operator": operator, "values": [dice.pick(&["1", "5", "7"])]})
        }
        operator => json!({"key": key, "operator": operator}),
    }
}
