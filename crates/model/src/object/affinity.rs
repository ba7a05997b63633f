use serde::Deserialize;

use crate::{Labels, List, Node, Operator, Requirement, Selector, Str, value::or_default};

/// The required rules. Preferences never block a pod, so their content is not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WireAffinity")]
pub struct Affinity {
    pub node: Option<NodeSelector>,
    pub pod: List<PodAffinityTerm>,
    pub pod_anti: List<PodAffinityTerm>,
    /// The preferred pod terms that have `matchLabelKeys`: whether each is an anti-affinity, and its position.
    pub keyed_preferences: List<(bool, usize)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireAffinity {
    #[serde(deserialize_with = "or_default")]
    node_affinity: Required<Option<NodeSelector>>,
    #[serde(deserialize_with = "or_default")]
    pod_affinity: Required<List<PodAffinityTerm>>,
    #[serde(deserialize_with = "or_default")]
    pod_anti_affinity: Required<List<PodAffinityTerm>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Required<T> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    rules: T,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferences: List<Preference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    #[serde(deserialize_with = "or_default")]
    pod_affinity_term: PodAffinityTerm,
}

impl From<WireAffinity> for Affinity {
    fn from(wire: WireAffinity) -> Self {
        let keyed = |(is_anti, of): (bool, &Required<_>)| {
            let terms = of.preferences.iter().map(|it| &it.pod_affinity_term).enumerate();
            terms
                .filter(|(_, term)| !term.match_label_keys.is_empty())
                .map(|(index, _)| (is_anti, index))
                .collect::<Vec<_>>()
        };
        Self {
            keyed_preferences: [(false, &wire.pod_affinity), (true, &wire.pod_anti_affinity)]
                .into_iter()
                .flat_map(keyed)
                .collect(),
            node: wire.node_affinity.rules,
            pod: wire.pod_affinity.rules,
            pod_anti: wire.pod_anti_affinity.rules,
        }
    }
}

/// Matches a node that satisfies any one term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms")]
    pub terms: List<NodeSelectorTerm>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelectorTerm {
    pub match_expressions: List<Requirement>,
    pub match_fields: List<Requirement>,
}

impl NodeSelector {
    pub fn matches(&self, node: &Node) -> bool {
        self.terms.iter().any(|term| term.matches(node))
    }

    /// The only nodes that can match, when every term lists nodes by name.
    pub fn named_nodes(&self) -> Option<Vec<&Str>> {
        let mut names = Vec::new();
        for term in &self.terms {
            let mut by_name = term.match_fields.iter().filter(|field| field.operator == Operator::In);
            let first = by_name.next()?;
            names.extend(first.values.iter().filter(|name| by_name.clone().all(|field| field.values.contains(name))));
        }
        names.sort();
        names.dedup();
        (!self.terms.is_empty()).then_some(names)
    }
}

impl NodeSelectorTerm {
    pub const NAME_FIELD: &str = "metadata.name";

    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }

    pub fn matches(&self, node: &Node) -> bool {
        !self.is_empty()
            && self.match_expressions.iter().all(|requirement| requirement.matches(&node.meta.labels))
            && self.match_fields.iter().all(|field| field.matches_value(Some(node.meta.name())))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinityTerm {
    pub label_selector: Option<Selector>,
    pub namespaces: List<Str>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: Str,
    pub match_label_keys: List<Str>,
    pub mismatch_label_keys: List<Str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpreadConstraint {
    #[serde(deserialize_with = "or_default")]
    pub max_skew: i32,
    pub topology_key: Str,
    pub when_unsatisfiable: Str,
    pub label_selector: Option<Selector>,
    pub min_domains: Option<i32>,
    pub node_affinity_policy: Str,
    pub node_taints_policy: Str,
    pub match_label_keys: List<Str>,
}

impl SpreadConstraint {
    pub fn is_hard(&self) -> bool {
        self.when_unsatisfiable != "ScheduleAnyway"
    }

    pub fn honors_affinity(&self) -> bool {
        self.node_affinity_policy != "Ignore"
    }

    pub fn honors_taints(&self) -> bool {
        self.node_taints_policy == "Honor"
    }

    /// The selector, narrowed by `matchLabelKeys` to the values of the pod that carries the constraint.
    pub fn selector_for(&self, labels: &Labels) -> Option<Selector> {
        let own = self.match_label_keys.iter().filter_map(|key| Some(Requirement::equals(key, labels.get(key)?)));
        Some(own.fold(self.label_selector.clone()?, |selector, requirement| selector.and(requirement)))
    }
}
