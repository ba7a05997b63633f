//! Makes equal values share one allocation.

use std::{hash::Hash, sync::Arc};

use foldhash::HashSet;

use crate::{
    Container, Digest, Labels, List, Meta, Owner, PodAffinityTerm, PodSpec, Port, Probe, Quantity, SpreadConstraint,
    Str, Template, Toleration,
};

#[derive(Default)]
pub(super) struct Sharing {
    specs: Pool<PodSpec>,
    containers: Pool<[Container]>,
    tolerations: Pool<[Toleration]>,
    affinity_terms: Pool<[PodAffinityTerm]>,
    spread: Pool<[SpreadConstraint]>,
    labels: Pool<[(Str, Str)]>,
    owners: Pool<Owner>,
    probes: Pool<Probe>,
    ports: Pool<[Port]>,
    digests: Pool<[Digest]>,
    quantities: Pool<[(Str, Quantity)]>,
}

impl Sharing {
    pub fn meta(&mut self, meta: &mut Meta) {
        self.labels(&mut meta.labels);
        self.labels(&mut meta.annotations);
        if let Some(owner) = &mut meta.owner {
            self.owners.share(owner);
        }
    }

    pub fn template(&mut self, template: &mut Template) {
        self.labels(&mut template.labels);
        self.spec(&mut template.spec);
    }

    fn labels(&mut self, labels: &mut Labels) {
        self.labels.share_list(&mut labels.0);
    }

    /// Pods of a DaemonSet or StatefulSet differ in their node or claims, so they share the parts and not the whole.
    pub fn spec(&mut self, spec: &mut Arc<PodSpec>) {
        if let Some(known) = self.specs.values.get(&**spec) {
            *spec = known.clone();
            return;
        }
        let parts = Arc::make_mut(spec);
        self.containers(&mut parts.containers);
        self.containers(&mut parts.init_containers);
        self.tolerations.share_list(&mut parts.tolerations);
        self.affinity_terms.share_list(&mut parts.affinity.pod);
        self.affinity_terms.share_list(&mut parts.affinity.pod_anti);
        self.spread.share_list(&mut parts.topology_spread_constraints);
        self.labels.share_list(&mut parts.node_selector.0);
        self.specs.share(spec);
    }

    /// Different workloads tend to have the same probes, ports and requests.
    fn containers(&mut self, containers: &mut List<Container>) {
        if !self.containers.values.contains(&**containers) {
            containers.edit(|containers| {
                for container in containers {
                    self.ports.share_list(&mut container.ports);
                    let digests = [&mut container.command, &mut container.args, &mut container.env.values];
                    digests.into_iter().for_each(|list| self.digests.share_list(list));
                    self.quantities.share_list(&mut container.resources.requests.0);
                    self.quantities.share_list(&mut container.resources.limits.0);
                    let probes =
                        [&mut container.liveness_probe, &mut container.readiness_probe, &mut container.startup_probe];
                    probes.into_iter().flatten().for_each(|probe| self.probes.share(probe));
                }
            });
        }
        self.containers.share_list(containers);
    }
}

/// Forgets unused values whenever it has grown by half, so that churn leaves memory flat.
struct Pool<T: ?Sized> {
    values: HashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T> {
    fn share(&mut self, value: &mut Arc<T>) {
        if let Some(known) = self.values.get(&**value) {
            *value = known.clone();
            return;
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|known| Arc::strong_count(known) > 1);
            self.sweep_at = self.values.len() * 3 / 2 + 64;
        }
        self.values.insert(value.clone());
    }
}

impl<T: Eq + Hash> Pool<[T]> {
    fn share_list(&mut self, list: &mut List<T>) {
        if let Some(items) = &mut list.0 {
            self.share(items);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_forgets_values_that_nothing_uses() {
        let mut pool = Pool::<u32>::default();
        let mut kept = Arc::new(0);
        pool.share(&mut kept);
        (1..10_000).for_each(|value| pool.share(&mut Arc::new(value)));
        assert!(pool.values.len() < 100);
        let mut again = Arc::new(0);
        pool.share(&mut again);
        assert!(Arc::ptr_eq(&kept, &again));
    }
}
