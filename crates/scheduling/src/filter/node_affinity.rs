use holdup_model::{Node, NodeLoad, NodeSelectorTerm, PodSpec};

use super::{Filter, Preparation};
use crate::Blocker;

pub(super) struct NodeAffinity<'a>(&'a PodSpec);

pub(super) fn prepare<'a>(state: &Preparation<'a>) -> Option<NodeAffinity<'a>> {
    let spec = &*state.pod.spec;
    (!spec.node_selector.is_empty() || spec.affinity.node.is_some()).then_some(NodeAffinity(spec))
}

impl Filter for NodeAffinity<'_> {
    fn check(&self, node: &Node, _: &NodeLoad, blockers: &mut Vec<Blocker>) {
        for (key, _) in self.0.node_selector.iter().filter(|(key, value)| !node.meta.labels.is(key, value)) {
            blockers.push(Blocker::NodeSelector { key: key.clone() });
        }
        let Some(affinity) = self.0.affinity.node.as_ref().filter(|affinity| !affinity.matches(node)) else { return };
        let explainable = affinity.terms.iter().enumerate().filter(|(_, term)| unmet(term, node).next().is_some());
        match explainable.min_by_key(|(_, term)| unmet(term, node).count()) {
            Some((term, nearest)) => {
                blockers.extend(unmet(nearest, node).map(|at| Blocker::NodeAffinity { term, expression: Some(at) }));
            }
            None => blockers.push(Blocker::NodeAffinity { term: 0, expression: None }),
        }
    }
}

fn unmet(term: &NodeSelectorTerm, node: &Node) -> impl Iterator<Item = usize> {
    let expressions = term.match_expressions.iter().enumerate();
    expressions.filter(|(_, expression)| !expression.matches(&node.meta.labels)).map(|(index, _)| index)
}
