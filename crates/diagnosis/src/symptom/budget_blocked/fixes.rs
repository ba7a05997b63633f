//! Next steps for a blocked budget.

use holdup_api::Cause;
use serde_json::json;

use super::shortfall::Shortfall;
use crate::{
    Finding, Fix,
    disruption::Accounting,
    engine::Exam,
    fix::{Step, belongs_elsewhere},
    text::list,
};

pub fn fixes(exam: &Exam, finding: &Finding) -> Vec<Fix> {
    let Some(budget) = exam.model.budgets.get(&exam.subject.key) else { return Vec::new() };
    let counts = Accounting::of(exam.model, budget, exam.now);
    let edit = |summary, spec| {
        let step = Step::merge_patch(exam.subject, &json!({ "spec": spec }));
        Fix::advice(summary).run(step).risking(belongs_elsewhere(&budget.meta))
    };
    let fix_for = |cause: &Cause| match cause {
        Cause::UnhealthyPods => {
            let shortfall = Shortfall::of(exam, budget, &counts);
            Fix::advice(text!("Bring the workload back to full strength: {}", list(shortfall.pods(), 3)))
        }
        Cause::SingleReplica | Cause::NoHeadroom => {
            edit(text!("Allow one pod to be unavailable."), json!({"minAvailable": null, "maxUnavailable": 1}))
                .risking((*cause == Cause::SingleReplica).then_some("With one replica, each drain means downtime."))
        }
        Cause::Stale => {
            Fix::advice(text!("Check that the controller manager runs. Any edit to the budget refreshes it."))
        }
        _ => Fix::advice(text!("Narrow the selector to the pods of one workload.")),
    };
    finding.causes.iter().map(fix_for).collect()
}
