//! What to do before the drain, each checked by simulating the drain again.

use holdup_api::{Cause, Symptom};
use holdup_model::Key;

use super::{Block, Drain, flags::foreign_finalizers, wording::budget_ref};
use crate::{
    Finding, Fix,
    disruption::Amendment,
    engine::Exam,
    fix::Step,
    symptom::budget_blocked,
    text::{count, list, of_nodes},
};

const BUDGETS_FIXED: usize = 20;
const MOST_SPARE_NODES: usize = 8;

/// One fix for each thing in the way, to be made together. `spare` is what the drain was simulated with.
pub fn fixes(exam: &Exam, drain: &Drain, spare: usize) -> Vec<Fix> {
    let mut fixes = Vec::new();
    let (mut amendment, mut spare) = (Amendment::default(), spare);
    let again = |spare, amendment: &Amendment| Drain::of(exam, &drain.nodes, spare, amendment);
    let lacks_room = |drain: &Drain| drain.departures.iter().any(|it| matches!(it.fate, super::Fate::NoRoom(_)));
    let is_cramped =
        |drain: &Drain| drain.blocks().any(|(_, block)| matches!(block, Block::Budget { lacks_room: true, .. }));

    let mut blocking = drain.blocking_budgets();
    if lacks_room(drain) || is_cramped(drain) {
        let mut roomier = (1..=MOST_SPARE_NODES).map(|more| (more, again(spare + more, &amendment)));
        if let Some((more, after)) = roomier.find(|(_, after)| !lacks_room(after) && !is_cramped(after)) {
            let like = drain.nodes.first().map(|node| of_nodes(text!(" like {}", node.meta.name()), ""));
            fixes.push(Fix {
                verified: true,
                ..Fix::advice(text!("Add {}{}, to take the replacements.", count(more, "node"), like))
            });
            (spare, blocking) = (spare + more, after.blocking_budgets());
        }
    }
    for budget in drain.blocking_budgets().iter().take(BUDGETS_FIXED) {
        if !blocking.contains(budget) {
            continue;
        }
        let subject = budget_ref(budget);
        let own_exam = Exam::new(exam.model, &subject, exam.now);

        let (mut first_advice, mut chosen) = (None, None);
        for remedy in budget_blocked::remedies(&own_exam, &finding_of(&own_exam)) {
            let Some(own) = &remedy.amendment else {
                let undoes_drain = |node: &std::sync::Arc<holdup_model::Node>| {
                    remedy.fix.steps.contains(&Step::uncordon(node.meta.name()))
                };
                if !drain.nodes.iter().any(undoes_drain) {
                    first_advice.get_or_insert(remedy.fix);
                }
                continue;
            };
            let mut together = own.clone();
            together.merge(&amendment);
            keep_edits(&mut together, &amendment, exam);
            let still = again(spare, &together).blocking_budgets();
            if !still.contains(budget) {
                (amendment, blocking, chosen) = (together, still, Some(Fix { verified: true, ..remedy.fix }));
                break;
            }
        }
        let about = |fix: Fix, lead: &str| Fix { summary: text!("{} {}: {}", lead, subject, fix.summary), ..fix };
        let has_advice = first_advice.is_some();
        fixes.extend(first_advice.map(|fix| about(Fix { verified: false, ..fix }, "For")));
        fixes.extend(chosen.map(|fix| about(fix, if has_advice { "Or, for" } else { "For" })));
    }
    for (pod, _) in drain.blocks().filter(|(_, block)| **block == Block::Finalizer).take(5) {
        let summary = text!(
            "Get the controller of {} to release {}. Failing that, remove the finalizer.",
            list(foreign_finalizers(pod), 3),
            pod
        );
        let fix = Fix::advice(summary)
            .run(Step::merge_patch(&pod.to_ref(), &serde_json::json!({"metadata": {"finalizers": null}})));
        fixes.push(fix.risking("Whatever that controller was to clean up is left behind."));
    }
    fixes
}

/// A later fix that only refreshes a budget must not undo an earlier fix's edit of it.
fn keep_edits(together: &mut Amendment, earlier: &Amendment, exam: &Exam) {
    let is_edit = |(key, budget): &(&Key, &Option<_>)| budget.as_ref() != exam.model.budgets.get(key);
    together.budgets.extend(earlier.budgets.iter().filter(is_edit).map(|(key, budget)| (key.clone(), budget.clone())));
}

/// A budget that allows a disruption now, and only runs out during the drain, has no finding of its own.
fn finding_of(exam: &Exam) -> Finding {
    let fallback =
        || Finding { causes: vec![Cause::NoRoom], ..Finding::new(Symptom::BudgetBlocked, exam.subject, exam.now) };
    (budget_blocked::ANALYZER.examine)(exam).unwrap_or_else(fallback)
}
