//! What may be saved of a message that can hold secrets: no more than gives the same diagnosis.

use holdup_model::{Container, PodSpec};

use crate::symptom::{ending, probe};
pub use crate::{symptom::probe::plain_path, text::without_credentials};

const LONGEST_DENIAL: usize = 2048;
const SHORTEST_SECRET: usize = 6;
/// Bounds the search for a quoted value, at about 60 words.
const MOST_EDGES: usize = 128;

/// How the kubelet begins the refusals that name only objects, keys and users.
const PLAIN_REFUSALS: [&str; 9] = [
    "secret",
    "configmap",
    "couldn't find key ",
    "container has runAsNonRoot",
    "container's runAsUser",
    "failed to sync ",
    "object \"",
    "services have not yet",
    "failed to create subPath",
];

/// The message of a container's run, or of its waiting state.
pub fn of_container(
    container: Option<&Container>,
    reason: &str,
    exit_code: Option<i64>,
    message: &str,
) -> Option<String> {
    match (reason, exit_code) {
        ("StartError" | "ContainerCannotRun" | "CreateContainerError" | "RunContainerError", _) => {
            let is_starved = ["OOM-killed", "memory limit too low"].iter().any(|sign| message.contains(sign));
            ending::essence_of_refusal(container, message).or(is_starved.then(|| "OOM-killed".to_owned()))
        }
        (_, Some(exit_code)) => ending::essence_of_last_words(message, exit_code),
        ("PostStartHookError" | "InvalidImageName", _) => None,
        ("CreateContainerConfigError", _)
            if message.starts_with("stat /") || message.starts_with("failed to prepare subPath") =>
        {
            Some("failed to prepare subPath".to_owned())
        }
        ("CreateContainerConfigError", _) => {
            PLAIN_REFUSALS.iter().any(|it| message.starts_with(it)).then(|| message.to_owned())
        }
        _ => Some(without_credentials(message)),
    }
}

pub fn of_event(reason: &str, message: &str) -> String {
    match reason {
        "Unhealthy" => probe::essence(message),
        "FailedPostStartHook" => "PostStartHook failed".to_owned(),
        // These repeat a container's waiting state.
        "Failed" if message.starts_with("Error: ") && !message.contains("ImagePull") => "Error: …".to_owned(),
        // Only the driver knows which of a mount's options are secret.
        "FailedMount" => {
            let lines = message.split_inclusive('\n').filter(|line| !line.starts_with("Mounting arguments:"));
            without_credentials(&lines.collect::<String>())
        }
        _ => without_credentials(message),
    }
}

/// A policy's own words can quote any value of any revision, so only its name is kept.
pub fn of_denial(template: &PodSpec, message: &str) -> String {
    let end =
        ["denied request: ", "denied the request: "].iter().filter_map(|it| Some(message.find(it)? + it.len())).min();
    end.map_or_else(|| without_values(template, message), |end| format!("{}(not saved)", &message[..end]))
}

/// A message without the env values and arguments that it quotes from the template.
pub(crate) fn without_values(template: &PodSpec, message: &str) -> String {
    let message = &message[..message.floor_char_boundary(LONGEST_DENIAL)];
    // A value can hold anything, but does not begin or end in the middle of a word.
    let is_edge = |at: &usize| {
        message.is_char_boundary(*at)
            && !(message[..*at].ends_with(char::is_alphanumeric) && message[*at..].starts_with(char::is_alphanumeric))
    };
    let edges: Vec<_> = (0..=message.len()).filter(is_edge).collect();
    let is_given = |text: &str| text.len() >= SHORTEST_SECRET && template.all_containers().any(|it| it.is_given(text));
    let (mut kept, mut done) = (String::new(), 0);
    for (index, &start) in edges.iter().enumerate() {
        let mut ends = edges[index..].iter().take(MOST_EDGES).rev();
        if start >= done
            && let Some(&end) = ends.find(|end| is_given(&message[start..**end]))
        {
            kept.extend([&message[done..start], "…"]);
            done = end;
        }
    }
    kept + &message[done..]
}
