//! The one way in which the model changes.

use std::{collections::BTreeSet, sync::Arc};

use super::{pods::unindex, relist::Seen};
use crate::{CPU, Coverage, Decoded, Host, Kind, MEMORY, Model, Object, Table, Time, object::*};

#[derive(Debug)]
pub enum Update {
    Put(Decoded),
    Delete(Decoded),
    /// A full list begins. It may begin again without ever ending.
    ListStarted(Kind),
    /// The list is whole: objects that it did not hold are dropped, and the kind is complete.
    ListEnded(Kind),
    Coverage(Kind, Coverage),
    Log(LogTail),
    ServerVersion {
        minor: u32,
    },
}

/// What an update may have changed the diagnosis of.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affected {
    /// Subjects that may have gone from healthy to troubled.
    pub subjects: BTreeSet<ObjectRef>,
    /// Whether anything changed. A subject already in trouble depends on the whole cluster.
    pub troubled: bool,
    pub everything: bool,
}

impl Affected {
    pub fn everything() -> Self {
        Self { subjects: BTreeSet::new(), troubled: true, everything: true }
    }

    pub fn merge(&mut self, other: Affected) {
        self.troubled |= other.troubled;
        self.everything |= other.everything;
        if self.everything {
            self.subjects.clear();
        } else {
            self.subjects.extend(other.subjects);
        }
    }
}

/// Declares where the kinds with no index of their own are stored.
macro_rules! plain_tables {
    ($($kind:ident $variant:ident $field:ident,)*) => {
        impl Model {
            fn put_plain(&mut self, object: Object) -> bool {
                match object {
                    $(Object::$variant(item) => put_if_changed(&mut self.$field, item),)*
                    _ => false,
                }
            }

            fn remove_plain(&mut self, kind: Kind, key: &Key) -> bool {
                match kind {
                    $(Kind::$kind => self.$field.remove(key).is_some(),)*
                    _ => false,
                }
            }

            fn plain_keys(&self, kind: Kind, wanted: impl Fn(&Key) -> bool) -> Vec<Key> {
                match kind {
                    $(Kind::$kind => keys_of(&self.$field, wanted),)*
                    _ => Vec::new(),
                }
            }
        }
    };
}

plain_tables! {
    Namespace Namespace namespaces,
    PodDisruptionBudget Budget budgets,
    HorizontalPodAutoscaler Autoscaler autoscalers,
    PersistentVolumeClaim Claim claims,
    PersistentVolume PersistentVolume volumes,
    StorageClass StorageClass storage_classes,
    CSINode CsiNode csi_nodes,
    CSIDriver CsiDriver csi_drivers,
    CSIStorageCapacity StorageCapacity storage_capacities,
    VolumeAttachment Attachment attachments,
    ResourceClaim ResourceClaim resource_claims,
    PriorityClass PriorityClass priority_classes,
    RuntimeClass RuntimeClass runtime_classes,
    LimitRange LimitRange limit_ranges,
    ResourceQuota Quota quotas,
    Lease Lease leases,
    PodMetrics PodUsage usage,
    ServiceAccount ServiceAccount service_accounts,
    ControllerRevision Revision revisions,
    Service Service services,
    MutatingWebhookConfiguration MutatingWebhooks mutating_webhooks,
    ValidatingWebhookConfiguration ValidatingWebhooks validating_webhooks,
}

fn put_if_changed<T: HasMeta + PartialEq>(table: &mut Table<T>, item: T) -> bool {
    let changed = table.get(&item.meta().key).is_none_or(|old| **old != item);
    if changed {
        table.insert(item.into());
    }
    changed
}

fn keys_of<T: HasMeta>(table: &Table<T>, wanted: impl Fn(&Key) -> bool) -> Vec<Key> {
    table.iter().map(|item| &item.meta().key).filter(|key| wanted(key)).cloned().collect()
}

impl Model {
    pub fn apply(&mut self, update: Update) -> Affected {
        match update {
            Update::Put(decoded) => self.put(decoded),
            Update::Delete(decoded) => match decoded.object.as_deref() {
                Ok(Object::Event(event)) => self.remove_event(event),
                Ok(Object::Pod(pod)) => {
                    self.notice_departure(pod);
                    self.remove(decoded.kind, &decoded.key)
                }
                _ => self.remove(decoded.kind, &decoded.key),
            },
            Update::ListStarted(kind) => {
                self.relists.insert(kind, Seen::default());
                Affected::default()
            }
            Update::ListEnded(kind) => {
                let mut affected = self.sweep(kind);
                affected.merge(self.apply(Update::Coverage(kind, Coverage::Complete)));
                affected
            }
            Update::Coverage(kind, coverage) => match self.coverage.insert(kind, coverage.clone()) {
                Some(before) if before == coverage => Affected::default(),
                _ => Affected::everything(),
            },
            Update::Log(log) => self.put_log(log),
            Update::ServerVersion { minor } => {
                self.server_minor = Some(minor);
                Affected::everything()
            }
        }
    }

    fn put(&mut self, Decoded { kind, key, object, .. }: Decoded) -> Affected {
        if let Some(seen) = self.relists.get_mut(&kind) {
            seen.mark(&key);
            if let Ok(Object::Event(event)) = object.as_deref() {
                seen.mark((&event.about, &event.name));
            }
        }
        let object = match object {
            Ok(object) => *object,
            Err(why) => {
                // What was known of it is out of date, and would mislead.
                let affected = self.remove(kind, &key);
                self.unreadable.insert((kind, key), why);
                return Affected { troubled: true, ..affected };
            }
        };
        let was_unreadable = !self.unreadable.is_empty() && self.unreadable.remove(&(kind, key.clone())).is_some();
        self.newest_time = self.newest_time.max(newest_time(&object));
        let affected = match object {
            Object::Event(event) => {
                let changed = self.events.insert(event);
                let subjects: BTreeSet<_> = changed.iter().map(|about| self.subject_above(about)).collect();
                Affected { troubled: !subjects.is_empty(), subjects, everything: false }
            }
            object => self.tracking(kind, &key, |model| model.store(object)),
        };
        Affected { troubled: affected.troubled || was_unreadable, ..affected }
    }

    /// A pod keeps one log for each container.
    fn put_log(&mut self, log: LogTail) -> Affected {
        if self.pods.get(&log.source.pod).is_none_or(|pod| pod.meta.uid != log.source.uid) {
            return Affected::default();
        }
        let logs = self.logs.entry(log.source.pod.clone()).or_default();
        logs.retain(|other| other.source.container != log.source.container);
        logs.push(log);
        Affected { troubled: true, ..Affected::default() }
    }

    fn remove_event(&mut self, event: &Event) -> Affected {
        let is_in_trouble = match self.pods.get(&event.about.key).filter(|_| event.about.is(Kind::Pod)) {
            Some(pod) => !pod.status.ready || pod.status.containers.iter().any(|it| it.restarts > 0),
            None => self.workload(&event.about).is_some(),
        };
        if is_in_trouble && self.events.outlive(&event.about, &event.name) {
            return Affected::default();
        }
        let troubled = self.events.remove(&event.about, &event.name);
        let subjects = troubled.then(|| self.subject_above(&event.about)).into_iter().collect();
        Affected { subjects, troubled, everything: false }
    }

    fn remove(&mut self, kind: Kind, key: &Key) -> Affected {
        let was_unreadable = self.unreadable.remove(&(kind, key.clone())).is_some();
        if kind == Kind::Pod {
            self.logs.remove(key);
        }
        self.events.forget_expired(&ObjectRef::new(kind, key));
        self.tracking(kind, key, |model| model.discard(kind, key) || was_unreadable)
    }

    /// Runs a change, and names the subjects that depend on the object before or after it.
    fn tracking(&mut self, kind: Kind, key: &Key, change: impl FnOnce(&mut Self) -> bool) -> Affected {
        // Everything is looked at once a kind's first list ends, so there is no need to keep track until then.
        if !self.coverage.contains_key(&kind) {
            change(self);
            return Affected::everything();
        }
        let mut subjects = self.dependents(kind, key);
        if !change(self) {
            return Affected::default();
        }
        subjects.extend(self.dependents(kind, key));
        Affected { subjects, troubled: true, everything: false }
    }

    fn dependents(&self, kind: Kind, key: &Key) -> BTreeSet<ObjectRef> {
        let itself = ObjectRef::new(kind, key);
        let budgets = || self.budgets.in_namespace(&key.namespace).map(|budget| budget.to_ref());
        let around = |pod: &Pod| {
            let node = pod.node.given().map(ObjectRef::node);
            let budgets: Vec<_> = self.budgets_over(pod).map(|budget| budget.to_ref()).collect();
            [self.subject_of(pod)].into_iter().chain(node).chain(budgets)
        };
        match kind {
            Kind::Pod => self.pods.get(key).into_iter().flat_map(|pod| around(pod)).collect(),
            Kind::Node => self.pods.on_node(&key.name).flat_map(|pod| around(pod)).chain([itself]).collect(),
            Kind::PodDisruptionBudget => {
                let selector = self.budgets.get(key).and_then(|budget| budget.spec.selector.as_ref());
                let pods = selector.map(|selector| self.pods.select(&key.namespace, selector)).unwrap_or_default();
                pods.into_iter().flat_map(|pod| around(pod)).chain([itself]).collect()
            }
            Kind::PersistentVolumeClaim => self.pods.using_claim(key).map(|pod| self.subject_of(pod)).collect(),
            _ if kind.is_workload() => {
                let below = self.pods_under(&itself).into_iter().map(|pod| self.subject_of(pod));
                below.chain(budgets()).chain([self.subject_above(&itself), itself.clone()]).collect()
            }
            _ => BTreeSet::new(),
        }
    }

    /// Returns whether the object differs from the stored one.
    fn store(&mut self, object: Object) -> bool {
        match object {
            Object::Pod(mut pod) => {
                if self.pods.get(&pod.meta.key).is_some_and(|old| **old == pod) {
                    return false;
                }
                self.notice_departure(&pod);
                pod.node = self.pods.by_node.shared_name(&pod.node);
                self.sharing.meta(&mut pod.meta);
                self.sharing.spec(&mut pod.spec);
                self.pods.insert(pod.into());
            }
            Object::Workload(mut workload) => {
                let reference = workload.to_ref();
                if self.workload(&reference).is_some_and(|old| **old == workload) {
                    return false;
                }
                self.discard(workload.kind, &reference.key);
                self.sharing.meta(&mut workload.meta);
                self.sharing.template(&mut workload.spec.template);
                let workload = Arc::new(workload);
                if let Some(owner) = workload.meta.owner_ref() {
                    self.workloads_by_owner.entry((owner, workload.kind)).or_default().insert(workload.clone());
                }
                self.workloads.entry(workload.kind).or_default().insert(workload);
            }
            Object::Node(mut node) => {
                node.status.slot = self.pods.slot(node.meta.name());
                if self.nodes.get(&node.meta.key).is_some_and(|old| **old == node) {
                    return false;
                }
                self.discard(Kind::Node, &node.meta.key);
                self.kubelet_minor = self.kubelet_minor.max(minor_of(&node.status.node_info.kubelet_version));
                let slot = self.pods.by_node.set_exists(node.meta.name(), true);
                node.status.slot = Some(slot);
                let node = Arc::new(node);
                let [cpu, memory] = [CPU, MEMORY].map(|resource| node.status.allocatable.get(resource));
                let place = self.hosts.partition_point(|host| host.node.meta.key < node.meta.key);
                self.hosts.insert(place, Host { node: node.clone(), slot, cpu, memory });
                for (key, value) in node.meta.labels.iter() {
                    let domains = self.nodes_by_label.entry(key.clone()).or_default();
                    domains.entry(value.clone()).or_default().insert(node.clone());
                }
                self.nodes.insert(node);
            }
            Object::Revision(mut revision) => {
                self.sharing.meta(&mut revision.meta);
                if let Some(template) = &mut revision.spec.template {
                    self.sharing.template(template);
                }
                return self.put_plain(Object::Revision(revision));
            }
            other => return self.put_plain(other),
        }
        true
    }

    /// Returns whether there was such an object.
    fn discard(&mut self, kind: Kind, key: &Key) -> bool {
        if kind == Kind::Pod {
            return self.pods.remove(key).is_some();
        }
        if kind == Kind::Node {
            let Some(node) = self.nodes.remove(key) else { return false };
            self.hosts.retain(|host| !Arc::ptr_eq(&host.node, &node));
            self.pods.by_node.set_exists(&key.name, false);
            for (label, value) in node.meta.labels.iter() {
                let Some(domains) = self.nodes_by_label.get_mut(label) else { continue };
                unindex(domains, value, key);
                if domains.is_empty() {
                    self.nodes_by_label.remove(label);
                }
            }
            return true;
        }
        let Some(workload) = self.workloads.get_mut(&kind).and_then(|table| table.remove(key)) else {
            return self.remove_plain(kind, key);
        };
        if let Some(owner) = workload.meta.owner_ref() {
            unindex(&mut self.workloads_by_owner, &(owner, kind), key);
        }
        true
    }

    /// Drops the objects that were deleted while nothing watched.
    fn sweep(&mut self, kind: Kind) -> Affected {
        let mut affected = Affected::default();
        let Some(seen) = self.relists.remove(&kind) else { return affected };
        let unseen = |key: &Key| !seen.has(key);
        let mut gone = match (kind, self.workloads.get(&kind)) {
            (Kind::Pod, _) => keys_of(self.pods.all(), unseen),
            (Kind::Node, _) => keys_of(&self.nodes, unseen),
            (_, Some(workloads)) => keys_of(workloads, unseen),
            _ => self.plain_keys(kind, unseen),
        };
        gone.extend(self.unreadable().filter(|(of, key, _)| *of == kind && unseen(key)).map(|(_, key, _)| key.clone()));
        for key in gone {
            affected.merge(self.remove(kind, &key));
        }
        if kind == Kind::Event {
            let expired: Vec<_> = self.events().filter(|it| !seen.has((&it.about, &it.name))).cloned().collect();
            expired.iter().for_each(|event| affected.merge(self.remove_event(event)));
        }
        affected
    }
}

fn newest_time(object: &Object) -> Option<Time> {
    let of_meta = |meta: &Meta| meta.created.max(meta.deleted);
    match object {
        Object::Pod(pod) => of_meta(&pod.meta).max(pod.status.newest_time()),
        Object::Node(node) => of_meta(&node.meta).max(node.status.conditions.newest_time()),
        Object::Workload(workload) => of_meta(&workload.meta).max(workload.status.conditions.newest_time()),
        Object::Budget(budget) => of_meta(&budget.meta).max(budget.status.conditions.newest_time()),
        Object::Event(event) => event.last,
        Object::PodUsage(usage) => usage.meta.created,
        _ => None,
    }
}

fn minor_of(version: &str) -> Option<u32> {
    version.strip_prefix("v1.")?.split('.').next()?.parse().ok()
}
