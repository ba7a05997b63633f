use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{Labels, Operator, Pod, Selector, Str, Table};

/// One namespace's pods, grouped by label set, so that a selector is matched once for each workload.
#[derive(Default)]
pub(super) struct LabelIndex {
    groups: BTreeMap<Labels, Table<Pod>>,
    groups_with: BTreeMap<(Str, Str), BTreeSet<Labels>>,
}

impl LabelIndex {
    pub fn insert(&mut self, pod: &Arc<Pod>) {
        let labels = &pod.meta.labels;
        let group = self.groups.entry(labels.clone()).or_default();
        if group.is_empty() {
            for pair in labels.iter() {
                self.groups_with.entry(pair.clone()).or_default().insert(labels.clone());
            }
        }
        group.insert(pod.clone());
    }

    pub fn remove(&mut self, pod: &Pod) {
        let labels = &pod.meta.labels;
        let Some(group) = self.groups.get_mut(labels) else { return };
        group.remove(&pod.meta.key);
        if !group.is_empty() {
            return;
        }
        self.groups.remove(labels);
        for pair in labels.iter() {
            if self.groups_with.get_mut(pair).is_some_and(|groups| groups.remove(labels) && groups.is_empty()) {
                self.groups_with.remove(pair);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn select(&self, selector: &Selector) -> Vec<&Arc<Pod>> {
        let narrowest = selector
            .requirements
            .iter()
            .filter(|requirement| requirement.operator == Operator::In)
            .map(|requirement| {
                let values: BTreeSet<_> = requirement.values.iter().collect();
                let having = |value: &Str| self.groups_with.get(&(requirement.key.clone(), value.clone()));
                values.into_iter().filter_map(having).collect::<Vec<_>>()
            })
            .min_by_key(|sets| sets.iter().map(|set| set.len()).sum::<usize>());
        let groups: Vec<_> = match narrowest {
            Some(sets) => sets.into_iter().flatten().filter_map(|labels| self.groups.get_key_value(labels)).collect(),
            None => self.groups.iter().collect(),
        };
        groups.into_iter().filter(|(labels, _)| selector.matches(labels)).flat_map(|(_, pods)| pods.iter()).collect()
    }
}
