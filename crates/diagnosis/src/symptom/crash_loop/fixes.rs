//! Next steps for a crash loop. What a program does cannot be simulated, so none is marked verified.

use holdup_api::Cause;
use holdup_model::{Kind, MEMORY};

use super::{classified, detect::Loop};
use crate::{
    Finding, Fix,
    engine::Exam,
    fix::{Step, belongs_elsewhere, patch::Patch},
    text::{node, quantity},
};

pub fn fixes(exam: &Exam, _: &Finding) -> Vec<Fix> {
    let mut loops = classified(exam);
    loops.dedup_by_key(|(_, ending)| ending.cause);
    let mut fixes = Vec::new();
    for fix in loops.iter().take(3).flat_map(|(looping, ending)| for_cause(exam, looping, ending.cause)) {
        if !fixes.contains(&fix) {
            fixes.push(fix);
        }
    }
    fixes
}

fn for_cause(exam: &Exam, looping: &Loop, cause: Cause) -> Vec<Fix> {
    let name = &looping.status.name;
    let read_log = |why: &str| {
        Fix::advice(text!("Read the end of {}'s log{} (add --previous if it is running again).", name, why))
            .run(log_step(looping))
    };
    let describe = |summary| Fix::advice(summary).run(Step::on("describe", &looping.pod.to_ref()));
    let in_source = |fix: Fix| match looping.pod.is_static() {
        true => fix.risking(text!("It is a static pod: change its manifest on node {}.", node(&looping.pod.node))),
        false => fix.risking(exam.model.workload_of(looping.pod).and_then(|it| belongs_elsewhere(&it.meta))),
    };
    match cause {
        Cause::OutOfMemory => vec![in_source(more_memory(exam, looping)), read_log(" for what uses the memory")],
        Cause::CleanExit => vec![in_source(Fix::advice(text!(
            "Keep {}'s process in the foreground or, if it is meant to finish, run it as a Job.",
            name
        )))],
        Cause::BadCommand => {
            vec![
                in_source(Fix::advice(text!("Correct {}'s command, or use an image that has it.", name))),
                read_log(""),
            ]
        }
        Cause::WrongPlatform => vec![in_source(Fix::advice(text!(
            "Use an image built for the node's architecture, or select nodes by kubernetes.io/arch."
        )))],
        Cause::LivenessProbe | Cause::StartupProbe => vec![
            in_source(describe(text!(
                "Check that {} answers where the probe asks. If it is only slow to start, give it a \
                    startup probe with more time.",
                name
            ))),
            read_log(" for why it does not answer"),
        ],
        Cause::PostStartHook => vec![in_source(describe(text!("Correct {}'s postStart hook.", name)))],
        Cause::Killed => vec![
            describe(text!("Look for a Killing Event just after the next restart: only that proves a probe kill.")),
            read_log(""),
        ],
        Cause::Unknown => vec![describe(text!("Read what the runtime says under Last State."))],
        _ => vec![read_log(" for why it exits")],
    }
}

/// A container that is down still has its failed run's log as the current one. `--previous` would often find none.
fn log_step(looping: &Loop) -> Step {
    let step = Step::new(looping.pod.meta.namespace(), "logs").name(looping.pod.meta.name());
    step.argument("-c").name(&looping.status.name).argument("--tail=50")
}

fn more_memory(exam: &Exam, looping: &Loop) -> Fix {
    let name = &looping.status.name;
    let Some(limit) = looping.spec.and_then(|spec| spec.resources.limits.amount(MEMORY)) else {
        return Fix::advice(text!("Give {} a memory request and limit that match what it needs.", name));
    };
    let doubled = limit.saturating_mul(2).max(32 << 20);
    let workload = exam.model.workload_of(looping.pod).filter(|workload| workload.kind != Kind::Job);
    let step = workload.and_then(|workload| {
        let mut patch = Patch::new(workload);
        patch.set_resource(Some(name), "limits", MEMORY, doubled)?;
        Some(patch.step())
    });
    let summary = text!("Raise {}'s memory limit; twice as much is {}.", name, quantity(MEMORY, doubled));
    Fix { steps: step.into_iter().collect(), ..Fix::advice(summary) }
        .risking("How much it needs is not known, and a leak will only take longer to reach the new limit.")
}
