use holdup_model::{Node, NodeLoad, Port};

use super::{Filter, Preparation};
use crate::Blocker;

pub(super) struct Ports<'a> {
    wanted: Vec<&'a Port>,
    with_sidecars: bool,
}

pub(super) fn prepare<'a>(state: &Preparation<'a>) -> Option<Ports<'a>> {
    let with_sidecars = state.scenario.at_least(34);
    let wanted: Vec<_> = state.pod.spec.host_ports(with_sidecars).collect();
    (!wanted.is_empty()).then_some(Ports { wanted, with_sidecars })
}

impl Filter for Ports<'_> {
    fn check(&self, _: &Node, load: &NodeLoad, blockers: &mut Vec<Blocker>) {
        for &port in &self.wanted {
            let mut holders = load.holders.iter();
            let holder =
                holders.find(|pod| pod.spec.host_ports(self.with_sidecars).any(|held| held.clashes_with(port)));
            blockers.extend(holder.map(|holder| Blocker::HostPort { port: port.clone(), holder: holder.clone() }));
        }
    }
}
