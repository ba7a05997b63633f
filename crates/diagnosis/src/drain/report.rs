//! A simulated drain, in its public form.

use std::{collections::BTreeSet, sync::Arc};

use holdup_api::{self as api, Basis, DrainOutcome, DrainVerdict};
use holdup_model::{Key, Kind, Model, Node, ObjectRef, Time};

use super::{
    Departure, Drain, Fate,
    command::drain_command,
    fixes,
    flags::{flags, foreign_finalizers},
    wording::{budget_ref, describe, outcome},
};
use crate::{
    Audience, Kubectl, Text, api_subject,
    disruption::{Accounting, Amendment, is_evictable_now},
    engine::Exam,
    printable,
    publish::{api_evidence, api_fix},
    text::list,
};

pub struct DrainRequest<'a> {
    pub nodes: &'a [Arc<Node>],
    /// Judges every node on its own, as a rolling upgrade would drain them.
    pub each: bool,
    /// How many empty nodes like the drained one are added first.
    pub spare: usize,
    pub kubectl: &'a Kubectl,
}

pub struct DrainResult {
    pub drain: api::Drain,
    /// The budgets in the way.
    pub budgets: BTreeSet<ObjectRef>,
    /// The kinds that the answer needs.
    pub needs: BTreeSet<Kind>,
}

pub fn drain(model: &Model, request: &DrainRequest, now: Time) -> DrainResult {
    let subject = ObjectRef::default();
    let exam = Exam::new(model, &subject, now);
    let needs = [Kind::Pod, Kind::Node, Kind::PodDisruptionBudget].into();
    let mut result = DrainResult { drain: api::Drain::default(), budgets: BTreeSet::new(), needs };
    let mut claims: Vec<(Basis, Text)> = Vec::new();
    let mut fixed = BTreeSet::<Key>::new();
    result.drain.certain = true;
    for nodes in request.nodes.chunks(if request.each { 1 } else { request.nodes.len().max(1) }) {
        let drain = Drain::of(&exam, nodes, request.spare, &Amendment::default());
        let doubts = doubts(model, &drain, &mut result.needs);
        let blocking = drain.blocking_budgets();
        let is_told = |departure: &&Departure| {
            !request.each
                || !matches!(
                    outcome(departure),
                    DrainOutcome::Moves | DrainOutcome::Waits | DrainOutcome::Stays | DrainOutcome::Finished
                )
        };
        result
            .drain
            .pods
            .extend(drain.departures.iter().filter(is_told).map(|departure| public_pod(&exam, &drain, departure)));

        // One budget can hold many nodes, and its fix is searched for once.
        let is_new = blocking.is_empty() || blocking.iter().any(|budget| !fixed.contains(budget));
        if is_new && result.drain.fixes.len() < FIXES_SHOWN {
            for fix in fixes(&exam, &drain, request.spare)
                .iter()
                .map(|fix| api_fix(fix, Audience::Terminal, "", request.kubectl))
            {
                result.drain.fixes.extend((!result.drain.fixes.contains(&fix)).then_some(fix));
            }
            fixed.extend(blocking.iter().cloned());
        }
        let command = drain_command(model, &drain).render(request.kubectl);
        for node in nodes {
            result.drain.nodes.push(public_node(&drain, node, command.clone().filter(|_| request.each)));
        }
        result.drain.command = command.filter(|_| !request.each);
        result.drain.certain &= drain.is_blocked() || doubts.is_empty();
        result.budgets.extend(blocking.iter().map(budget_ref));
        for claim in doubts.into_iter().chain(warnings(&drain)) {
            claims.extend((claims.len() < CLAIMS_SHOWN && !claims.contains(&claim)).then_some(claim));
        }
    }
    let is_blocked = result.drain.nodes.iter().any(|node| node.verdict == DrainVerdict::Blocked);
    result.drain.verdict = if is_blocked { DrainVerdict::Blocked } else { DrainVerdict::Completes };
    result.drain.certain |= is_blocked;
    result.drain.budgets = budget_counts(model, request.nodes, now);
    result.drain.evidence = api_evidence(claims.iter(), Audience::Terminal, "");
    result
}

fn budget_counts(model: &Model, nodes: &[Arc<Node>], now: Time) -> Vec<api::BudgetCounts> {
    let pods = nodes.iter().flat_map(|node| model.pods.on_node(node.meta.name()));
    let mut budgets = std::collections::BTreeMap::new();
    budgets.extend(pods.flat_map(|pod| model.budgets_over(pod)).map(|budget| (&budget.meta.key, budget)));
    let public = budgets.into_iter().map(|(key, budget)| {
        let (counts, mut public) = (Accounting::of(model, budget, now), api::BudgetCounts::default());
        (public.namespace, public.name, public.computable) =
            (printable(&key.namespace), printable(&key.name), counts.failure.is_none());
        (public.expected_pods, public.desired_healthy) = (counts.expected, counts.desired);
        (public.current_healthy, public.disruptions_allowed) = (counts.healthy, counts.allowed());
        public
    });
    public.collect()
}

const FIXES_SHOWN: usize = 50;
const CLAIMS_SHOWN: usize = 50;

fn public_pod(exam: &Exam, drain: &Drain, departure: &Departure) -> api::DrainPod {
    let Departure { pod, fate, waited_on } = departure;
    let mut public = api::DrainPod::default();
    public.namespace = printable(pod.meta.namespace());
    public.name = printable(pod.meta.name());
    public.node = printable(&pod.node);
    public.evictable_now = is_evictable_now(exam.model, pod);
    public.outcome = outcome(departure);
    public.lands_on = if let Fate::Replaced { on } = fate { Some(printable(on)) } else { None };
    public.budgets = match fate {
        Fate::Blocked(super::Block::Overlap(budgets)) => budgets.iter().map(|budget| printable(&budget.name)).collect(),
        _ => waited_on.iter().map(|budget| printable(&budget.name)).collect(),
    };
    public.detail = describe(exam, drain, departure).render(Audience::Terminal, pod.meta.namespace());
    for (kind, detail) in flags(exam.model, drain, pod, fate) {
        let mut flag = api::PodFlag::default();
        (flag.kind, flag.detail) = (kind, detail.render(Audience::Terminal, pod.meta.namespace()));
        public.flags.push(flag);
    }
    public
}

fn public_node(drain: &Drain, node: &Node, command: Option<String>) -> api::DrainNode {
    let mut public = api::DrainNode::default();
    public.name = printable(node.meta.name());
    public.command = command;
    for (pod, block) in drain.blocks().filter(|(pod, _)| pod.node == *node.meta.name()) {
        public.verdict = DrainVerdict::Blocked;
        let culprits = match block {
            super::Block::Budget { budget, .. } => vec![budget_ref(budget)],
            super::Block::Overlap(budgets) => budgets.iter().map(budget_ref).collect(),
            super::Block::Finalizer => vec![pod.to_ref()],
        };
        for culprit in culprits.iter().map(api_subject) {
            public.blocked_by.extend((!public.blocked_by.contains(&culprit)).then_some(culprit));
        }
    }
    public
}

/// Why a drain that completes here might not in the cluster.
fn doubts(model: &Model, drain: &Drain, needs: &mut BTreeSet<Kind>) -> Vec<(Basis, Text)> {
    let removed = || drain.departures.iter().filter(|it| it.fate != Fate::Stays).map(|it| &it.pod);
    let none = |kind| if model.knows_some(kind) { "Only some namespaces'" } else { "No" };
    let mut doubts = Vec::new();
    if !model.knows(Kind::PodDisruptionBudget) {
        doubts.push((
            Basis::Unknown,
            text!(
                "{} disruption budgets were read, and any that exist can block the drain.",
                none(Kind::PodDisruptionBudget)
            ),
        ));
    }
    if !model.knows(Kind::Pod) {
        doubts
            .push((Basis::Unknown, text!("{} pods were read, so what is on the node is not known.", none(Kind::Pod))));
    }
    if model.coverage(Kind::Namespace).is_none() && model.pods.namespaces().count() == 1 {
        doubts.push((
            Basis::Unknown,
            text!("The input has the pods of one namespace only. Save them with -A, since any pod can block a drain."),
        ));
    }
    if model.unreadable().any(|(kind, _, _)| matches!(kind, Kind::Pod | Kind::PodDisruptionBudget)) {
        doubts.push((Basis::Unknown, text!("A pod or a budget could not be read, and can block the drain.")));
    }
    if !model.knows_some(Kind::PersistentVolumeClaim) && removed().any(|pod| pod.claims().next().is_some()) {
        needs.extend([Kind::PersistentVolumeClaim, Kind::PersistentVolume]);
        doubts.push((Basis::Unknown, text!("Claims were not read, so a replacement may be tied to a volume's place.")));
    }
    let held = list(removed().filter(|pod| foreign_finalizers(pod).next().is_some()), 3);
    if !held.is_empty() && !drain.is_blocked() {
        doubts.push((
            Basis::Assumed,
            text!("A controller removes the finalizers of {}. If none does, the drain hangs.", held),
        ));
    }
    if !drain.hopeful_of.is_empty() && !drain.is_blocked() {
        let budgets = list(drain.hopeful_of.iter().map(budget_ref), 3);
        doubts.push((Basis::Assumed, text!("The pods that are now starting under {} become Ready.", budgets)));
    }
    doubts
}

fn warnings(drain: &Drain) -> Vec<(Basis, Text)> {
    let has_waits = drain.departures.iter().any(|it| it.waited_on.is_some() && !matches!(it.fate, Fate::Blocked(_)));
    let claims = [
        (!drain.outages.is_empty())
            .then(|| (Basis::Computed, text!("No ready replica meanwhile: {}.", list(&drain.outages, 10)))),
        (!drain.trial.victims.is_empty())
            .then(|| (Basis::Computed, text!("Replacements preempt {}.", list(&drain.trial.victims, 5)))),
        drain.depends_on_order.then(|| {
            (Basis::Computed, text!("It hangs in one order of evictions and not in another, and that order is a race."))
        }),
        has_waits.then(|| {
            (
                Basis::Assumed,
                text!(
                    "The replacement of a healthy pod passes Pod Security and any webhooks \
                as that pod did, and becomes Ready."
                ),
            )
        }),
    ];
    claims.into_iter().flatten().collect()
}
