use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Cause;

/// How each node answers one pod. It is computed, never parsed from the scheduler's message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Scheduling {
    /// The pod that was judged.
    #[serde(default)]
    pub pod: String,
    /// How many nodes there are.
    pub nodes: u32,
    /// How many of them can take the pod.
    pub fitting: u32,
    /// Each other node, counted once, under the first scheduler plugin that rejects it.
    #[serde(default)]
    pub rejected_by: BTreeMap<String, u32>,
    /// Nodes that fail the same rules, nearest to fitting first.
    #[serde(default)]
    pub groups: Vec<NodeGroup>,
    /// How many nodes are in groups that were left out for length.
    #[serde(default, skip_serializing_if = "crate::is_zero")]
    pub omitted_nodes: u32,
}

/// Nodes that fail the same rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeGroup {
    /// How many nodes.
    pub count: u32,
    /// The first few, starting with the one that is short by the least.
    #[serde(default)]
    pub nodes: Vec<String>,
    /// Every rule that they fail, with the numbers of the first node.
    #[serde(default)]
    pub blockers: Vec<Blocker>,
}

/// One rule that a node fails.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Blocker {
    /// The kind of rule.
    pub cause: Cause,
    /// The scheduler plugin that enforces it.
    pub plugin: String,
    /// The rule, with its names and numbers.
    pub detail: String,
    /// For a resource: the amounts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortage: Option<Shortage>,
}

/// The lack of one resource on one node, in Kubernetes quantities.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Shortage {
    /// The resource, such as cpu.
    pub resource: String,
    /// What the pod requests.
    pub asked: String,
    /// What no other pod has requested.
    pub free: String,
    /// What the node offers in all.
    pub allocatable: String,
    /// What is asked, less what is free.
    pub short_by: String,
}
