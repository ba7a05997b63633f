//! Nodes that were lost at the same time, and what they have in common.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use holdup_model::{Model, Str, Time, ZONE_LABEL};

use crate::outage::{Outage, record::Together};

/// Heartbeats are ten seconds apart, and a failure can take a little while to spread.
const GAP_SECONDS: i64 = 60;
const NAMED_NODES: usize = 10;
const NAMED_LABELS: usize = 3;

pub fn group<'a>(model: &Model, open: &mut [Outage], closed: impl Iterator<Item = &'a Arc<Outage>>) {
    let loss = |it: &Outage| Some((it.detected.filter(|_| it.planned.is_none())?, it.node.clone(), it.is_down()));
    let mut losses: Vec<_> = open.iter().filter_map(loss).collect();
    if losses.is_empty() {
        return;
    }
    losses.extend(closed.filter_map(|outage| loss(outage)));
    losses.sort();
    let mut groups = BTreeMap::<(Time, &Str), Arc<Together>>::new();
    for near in losses.chunk_by(|a, b| b.0.since(a.0) <= GAP_SECONDS) {
        let nodes: BTreeSet<_> = near.iter().map(|(_, node, _)| node).collect();
        if nodes.len() > 1 {
            let together = Arc::new(Together {
                count: nodes.len(),
                first_nodes: nodes.iter().take(NAMED_NODES).map(|node| Str::clone(node)).collect(),
                lead: near.iter().find(|(_, _, is_down)| *is_down).map(|(_, node, _)| node.clone()),
                shared: shared_labels(model, &nodes),
            });
            groups.extend(near.iter().map(|(at, node, _)| ((*at, node), together.clone())));
        }
    }
    for outage in open {
        let Some(found) = outage.detected.and_then(|at| groups.get(&(at, &outage.node))) else { continue };
        // Members that returned long ago have been forgotten, but they were still lost with it.
        outage.together = Some(match outage.together.take().filter(|known| known.count > found.count) {
            Some(known) => {
                let (first_nodes, shared) = (known.first_nodes.clone(), known.shared.clone());
                Together { count: known.count, first_nodes, lead: found.lead.clone(), shared }.into()
            }
            None => found.clone(),
        });
    }
}

/// The label that the fewest other nodes have comes first.
fn shared_labels(model: &Model, names: &BTreeSet<&Str>) -> Vec<String> {
    let nodes: Vec<_> = names.iter().filter_map(|name| model.nodes.named(name)).collect();
    let [first, _, ..] = nodes[..] else { return Vec::new() };
    let holders = |key: &str, value: &Str| {
        model.node_domains(key).find(|(own, _)| *own == value).map_or(0, |(_, holders)| holders.len())
    };
    let mut shared: Vec<_> = (first.meta.labels.iter())
        .filter(|(key, value)| {
            !key.contains("beta.kubernetes.io/") && nodes.iter().all(|it| it.meta.labels.is(key, value))
        })
        .map(|(key, value)| (holders(key, value), key != ZONE_LABEL, format!("{key}={value}")))
        .filter(|(holders, ..)| *holders < model.nodes.len())
        .collect();
    shared.sort();
    shared.into_iter().take(NAMED_LABELS).map(|(.., label)| label).collect()
}
