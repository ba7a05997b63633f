//! The one or two sentences that say why no node fits.

use holdup_model::{Node, NodeSelector, Operator, Requirement};
use holdup_scheduling::{Blocker, NodeGroup};

use super::{Case, blockers, resources};
use crate::{
    Text,
    text::{count, joined, list, node, of_nodes},
};

pub fn headline(case: &Case) -> Text {
    let Some((first, ties)) = case.nearest().split_first() else { return Text::default() };
    if let Some(sentence) = unmatched_label(case).or_else(|| resources::headline(case, first)) {
        return sentence;
    }
    if first.blockers == [Blocker::NotNamed] {
        return text!(
            "No node can take it: {}, which does not exist.",
            blockers::describe(case, first, &Blocker::NotNamed)
        );
    }
    let why =
        |group: &NodeGroup| joined(group.blockers.iter().take(3).map(|it| blockers::describe(case, group, it)), "; ");
    if case.verdict.groups.len() == 1 && case.verdict.node_count > 1 {
        return text!(
            "None of {} fits: {}.",
            of_nodes(text!("the {} nodes", first.nodes.len()), "the nodes"),
            why(first)
        );
    }
    if case.verdict.node_count == 1 || own_node(case).is_some() {
        return text!("Its only possible node, {}, does not fit: {}.", node(first.closest.meta.name()), why(first));
    }
    let other = ties.first().map(|group| text!(" On {}: {}.", names(group), why(group)));
    text!("No node fits. On {}: {}.{}", names(first), why(first), other)
}

/// The one node that the pod is tied to by name, as a DaemonSet's pods are.
pub fn own_node<'a>(case: &Case<'a>) -> Option<&'a Node> {
    match case.pod.spec.affinity.node.as_ref().and_then(NodeSelector::named_nodes)?[..] {
        [name] => case.scenario.node(name).map(|node| &**node),
        _ => None,
    }
}

fn names(group: &NodeGroup) -> Text {
    of_nodes(list(group.nodes.iter().map(|node| node.meta.name()), 3), "some nodes")
}

/// A label that the pod wants and that no node has at all, which is usually a slip of the keyboard.
pub fn label_of_no_node<'a>(case: &'a Case) -> Option<(&'a Blocker, Requirement)> {
    let has_one_term = case.pod.spec.affinity.node.as_ref().is_none_or(|affinity| affinity.terms.len() == 1);
    case.nearest().first()?.blockers.iter().find_map(|blocker| {
        let wanted = blockers::wanted_label(case, blocker)?;
        let is_decisive = has_one_term || matches!(blocker, Blocker::NodeSelector { .. });
        let is_unmet =
            || !case.scenario.model.node_domains(&wanted.key).any(|(value, _)| wanted.matches_value(Some(value)));
        (is_decisive && matches!(wanted.operator, Operator::In | Operator::Exists) && is_unmet())
            .then_some((blocker, wanted))
    })
}

fn unmatched_label(case: &Case) -> Option<Text> {
    let (blocker, wanted) = label_of_no_node(case)?;
    let rule = if matches!(blocker, Blocker::NodeSelector { .. }) { "nodeSelector" } else { "node affinity" };
    let domains = || case.scenario.model.node_domains(&wanted.key);
    let values = domains().map(|(value, nodes)| text!("{} ({})", value, count(nodes.len(), "node")));
    let existing = match domains().next() {
        Some(_) => text!(" The values that exist: {}.", list(values, 5)),
        None => {
            text!("{}", similar_key(case, &wanted.key).map(|key| text!(" Some have the key {}.", key)))
        }
    };
    Some(text!("No node has the label {} that its {} wants.{}", wanted, rule, of_nodes(existing, "")))
}

/// An existing label key that the wanted one may be a misspelling of.
pub fn similar_key<'a>(case: &Case<'a>, wanted: &str) -> Option<&'a holdup_model::Str> {
    let last_part = |key: &str| key.rsplit('/').next().unwrap_or_default().to_lowercase();
    let distance = |key: &str| strsim::damerau_levenshtein(&last_part(key), &last_part(wanted));
    let close = case
        .scenario
        .model
        .node_label_keys()
        .filter(|key| *key != wanted && distance(key) <= (wanted.len() / 4).min(2));
    close.min_by_key(|key| distance(key))
}
