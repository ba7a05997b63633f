//! Why a container's run ended.

use holdup_api::{Basis, Cause};
use holdup_model::{Event, MEMORY, Run};

use super::{detect::Loop, probe};
use crate::{
    Text,
    engine::Exam,
    text::{amount, quoted, terminal_only},
};

pub struct Ending {
    pub cause: Cause,
    pub summary: Text,
    pub evidence: Vec<(Basis, Text)>,
}

impl Ending {
    fn new(cause: Cause, summary: Text) -> Self {
        Self { cause, summary, evidence: Vec::new() }
    }

    fn noting(mut self, basis: Basis, claim: impl Into<Option<Text>>) -> Self {
        self.evidence.extend(claim.into().map(|claim| (basis, claim)));
        self
    }
}

pub fn classify(exam: &Exam, looping: &Loop) -> Ending {
    let Loop { run, status, spec, pod, .. } = *looping;
    let role = match status.is_init {
        true if spec.is_some_and(|spec| spec.is_sidecar()) => "Sidecar",
        true => "Init container",
        false => "Container",
    };
    let who = text!("{} {}", role, status.name);
    if run.reason == "OOMKilled" {
        return out_of_memory(looping, &who);
    }
    if run.reason == "StartError" || run.reason == "ContainerCannotRun" {
        return start_error(run, &who);
    }
    if run.message.contains("exec format error") {
        return wrong_platform(&who);
    }
    if let Some(kill) = probe::kill(exam, looping) {
        return killed_by_kubelet(exam, looping, &who, kill);
    }
    let shell = text!("The code is a shell's convention; the program could also have chosen it.");
    match run.exit_code {
        _ if run.reason == "Unknown" || run.reason == "ContainerStatusUnknown" => Ending::new(
            Cause::Unknown,
            text!("{} keeps being restarted, and the runtime lost track of how it ended.", who),
        ),
        0 => {
            let policy = if status.is_init { "a sidecar is always restarted" } else { "restartPolicy is Always" };
            Ending::new(
                Cause::CleanExit,
                text!("{} does not crash: it finishes with exit code 0, and {}.", who, policy),
            )
        }
        126 => {
            Ending::new(Cause::BadCommand, text!("{} keeps exiting with code 126: a command is not executable.", who))
                .noting(Basis::Assumed, shell)
        }
        127 => Ending::new(Cause::BadCommand, text!("{} keeps exiting with code 127: a command was not found.", who))
            .noting(Basis::Assumed, shell),
        137 | 143 => killed(looping, &who),
        code => {
            let holds_up = (status.is_init && pod.status.phase == holdup_model::Phase::Pending)
                .then_some(", so the containers after it never start");
            let summary = text!("{} keeps exiting with code {}{}{}.", who, code, meaning(code), holds_up);
            Ending::new(Cause::ErrorExit, summary)
                .noting(Basis::Unknown, text!("The program ended by itself. Only its log says why."))
        }
    }
}

fn meaning(code: i64) -> Option<&'static str> {
    Some(match code.saturating_sub(128) {
        2 => " (SIGINT)",
        4 => " (SIGILL, an instruction that this CPU lacks)",
        6 => " (SIGABRT, the program aborted)",
        7 => " (SIGBUS)",
        8 => " (SIGFPE)",
        9 => " (SIGKILL)",
        11 => " (SIGSEGV, a segmentation fault)",
        13 => " (SIGPIPE)",
        15 => " (SIGTERM)",
        _ => return None,
    })
}

fn out_of_memory(Loop { pod, spec, .. }: &Loop, who: &Text) -> Ending {
    let own = spec.and_then(|spec| spec.resources.limits.amount(MEMORY));
    let summary = match (own, pod.spec.resources.limits.amount(MEMORY)) {
        (Some(limit), _) => text!("{} keeps running out of memory; its limit is {}.", who, amount(MEMORY, limit)),
        (_, Some(limit)) => text!("{} keeps running out of memory; the pod's limit is {}.", who, amount(MEMORY, limit)),
        _ => text!("{} keeps being killed for memory. It has no limit, so its node ran out.", who),
    };
    Ending::new(Cause::OutOfMemory, summary).noting(Basis::Observed, text!("The runtime gives the reason OOMKilled."))
}

/// The message is the runtime's own, but it can quote the command's arguments, so only the program is repeated.
fn start_error(run: &Run, who: &Text) -> Ending {
    let program = run.message.split_once("exec: \"").and_then(|(_, rest)| rest.split_once("\": "));
    if run.message.contains("exec format error") {
        return wrong_platform(who);
    }
    match program {
        Some((program, why)) => {
            let problem = if why.contains("permission denied") || why.contains("is a directory") {
                "is not executable"
            } else {
                "is not in the image"
            };
            let summary = match program.split_once(char::is_whitespace) {
                _ if program.split_whitespace().next().is_some_and(|first| first.contains('=')) => {
                    text!("{} cannot start: its command begins by setting a variable, which only a shell can do.", who)
                }
                Some((first, _)) => text!(
                    "{} cannot start: {} and its arguments are written as one word, which {}.",
                    who,
                    first,
                    problem
                ),
                None => text!("{} cannot start: its command, {}, {}.", who, program, problem),
            };
            Ending::new(Cause::BadCommand, summary)
        }
        None if run.message.contains("OOM-killed") => Ending::new(
            Cause::OutOfMemory,
            text!("{} cannot start: its memory limit is too low even to set it up.", who),
        ),
        None => Ending::new(
            Cause::Unknown,
            text!("{} cannot be started by the runtime, which says why in its last state.", who),
        ),
    }
}

fn wrong_platform(who: &Text) -> Ending {
    let summary = text!("{} fails with \"exec format error\": its program is not built for this node's platform.", who);
    Ending::new(Cause::WrongPlatform, summary)
        .noting(Basis::Unknown, text!("A script with no #! line gives the same error."))
}

fn killed_by_kubelet(exam: &Exam, looping: &Loop, who: &Text, kill: probe::Kill) -> Ending {
    let (what, prefix) = match kill.cause {
        Cause::LivenessProbe => ("liveness probe", "Liveness probe failed"),
        Cause::StartupProbe => ("startup probe", "Startup probe failed"),
        _ => ("postStart hook", "PostStartHook"),
    };
    let hedge = (kill.basis != Basis::Observed).then_some(", to judge by its timing,");
    let target = kill.probe.map(|probe| text!(" ({})", probe::target(probe)));
    let is_output = |event: &&Event| event.container == looping.status.name && event.message.starts_with(prefix);
    let output = exam.model.events_of(looping.pod).rfind(is_output);
    Ending::new(
        kill.cause,
        text!("{} keeps being killed{} by the kubelet, because its {}{} fails.", who, hedge, what, target),
    )
    .noting(kill.basis, kill.proof)
    .noting(Basis::Computed, kill.probe.map(probe::time_budget))
    .noting(Basis::Observed, kill.probe.and_then(|probe| probe::undeclared_port(looping, probe)))
    .noting(Basis::Observed, output.map(|event| terminal_only(text!("The kubelet saw: {}", quoted(&event.message)))))
}

fn killed(looping: &Loop, who: &Text) -> Ending {
    let code = looping.run.exit_code;
    let summary =
        text!("{} keeps ending with exit code {}{}, and nothing shows who sent that.", who, code, meaning(code));
    let liveness = looping.spec.and_then(|spec| spec.liveness_probe.as_deref());
    let suspect =
        liveness.map(|probe| text!("Its liveness probe ({}) may be why, but no Event says so.", probe::target(probe)));
    let timing = liveness.filter(|probe| probe::fits_timing(looping, probe));
    let timing = timing.map(|_| terminal_only("The last run was as long as one whose liveness probe never passed."));
    Ending::new(Cause::Killed, summary)
        .noting(
            Basis::Observed,
            text!("The runtime does not give the reason OOMKilled, and the code alone proves nothing."),
        )
        .noting(Basis::Unknown, suspect)
        .noting(Basis::Computed, timing)
}
