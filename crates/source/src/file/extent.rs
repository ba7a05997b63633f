//! How much of a cluster the files hold.
//!
//! A plain dump does not say, and is taken to be whole. Tools that save one list for each namespace often leave some
//! namespaces out, and their layout shows whether they did.

use std::collections::{BTreeMap, BTreeSet};

use holdup_model::{Coverage, Kind, Str};

#[derive(Default)]
pub struct Extent {
    kinds: BTreeSet<Kind>,
    namespaces: BTreeSet<Str>,
    /// The namespaces of the list of pods that is being read.
    in_pod_list: BTreeSet<Str>,
    pod_lists: usize,
    empty_pod_lists: usize,
    /// Whether a list of pods spans namespaces.
    is_cluster_wide: bool,
    listed_namespaces: BTreeSet<Str>,
    has_namespace_list: bool,
    has_controller_list: bool,
    /// What a snapshot states.
    pub stated: BTreeMap<Kind, Coverage>,
}

impl Extent {
    pub fn note_object(&mut self, kind: Kind, namespace: &Str, is_listed: bool) {
        self.kinds.insert(kind);
        self.has_namespace_list |= kind == Kind::Namespace && is_listed;
        if !namespace.is_empty() && !self.namespaces.contains(namespace) && kind != Kind::Lease {
            self.namespaces.insert(namespace.clone());
        }
        if kind == Kind::Pod && is_listed && !self.in_pod_list.contains(namespace) {
            self.in_pod_list.insert(namespace.clone());
        }
    }

    /// `None` for a list of mixed kinds.
    pub fn note_list_end(&mut self, kind: Option<Kind>) {
        let namespaces = std::mem::take(&mut self.in_pod_list);
        self.kinds.extend(kind);
        self.has_controller_list |= kind == Some(Kind::ReplicationController);
        self.is_cluster_wide |= namespaces.len() > 1;
        if kind == Some(Kind::Pod) {
            self.pod_lists += 1;
            self.empty_pod_lists += usize::from(namespaces.is_empty());
            self.listed_namespaces.extend(namespaces);
        }
    }

    fn leaves_namespaces_out(&self) -> bool {
        let is_by_namespace = !self.is_cluster_wide
            && !self.listed_namespaces.is_empty()
            && (self.pod_lists > 1 || self.has_controller_list);
        // `cluster-info dump -A` lists no Namespaces, but every cluster has two with no pods.
        let has_them_all =
            self.has_namespace_list || (!self.kinds.contains(&Kind::Namespace) && self.empty_pod_lists >= 2);
        is_by_namespace && !has_them_all
    }

    /// A kind counts as read only if the files hold one of it, or a list that says it is of that kind.
    pub fn coverage(self) -> BTreeMap<Kind, Coverage> {
        let is_partial = self.leaves_namespaces_out();
        let of_kind =
            |kind: Kind| match is_partial && (kind.is_namespaced() || kind == Kind::Namespace) && kind != Kind::Lease {
                true => {
                    let why = format!(
                        "The input seems to hold only some namespaces. Add `kubectl get {} -A -o json`.",
                        kind.plural()
                    );
                    Coverage::Partial {
                        within: self.namespaces.clone(),
                        why: if kind == Kind::Pod { why } else { String::new() },
                    }
                }
                false => Coverage::Complete,
            };
        let mut coverage: BTreeMap<_, _> = self.kinds.iter().map(|kind| (*kind, of_kind(*kind))).collect();
        for (kind, stated) in &self.stated {
            // Another file can fill a snapshot's gap.
            if !matches!(stated, Coverage::Missing(_)) || !coverage.contains_key(kind) {
                coverage.insert(*kind, stated.clone());
            }
        }
        coverage
    }
}
