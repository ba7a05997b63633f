//! `holdup explain SYMPTOM`: the manual page.

use clap::Args;
use holdup_api::Symptom;

use crate::{
    Error, Verdict,
    arguments::{Common, Format},
    render,
};

#[derive(Args)]
pub struct Options {
    /// A symptom, a cause, or what kubectl shows, such as CrashLoopBackOff. Without one: the list
    #[arg(value_name = "SYMPTOM")]
    word: Option<String>,
}

macro_rules! pages {
    ($($symptom:ident $kubectl_words:literal,)*) => {
        &[$((Symptom::$symptom, $kubectl_words, include_str!(concat!("../../docs/symptoms/", stringify!($symptom), ".md"))),)*]
    };
}

/// Each symptom, the words that kubectl has for it, and its page.
const PAGES: &[(Symptom, &str, &str)] = pages! {
    Unschedulable "Pending FailedScheduling SchedulingGated",
    Pinned "OutOfcpu OutOfmemory OutOfpods",
    CreateRejected "FailedCreate ReplicaFailure",
    ImagePull "ImagePullBackOff ErrImagePull ErrImageNeverPull InvalidImageName",
    StartBlocked "ContainerCreating PodInitializing CreateContainerConfigError FailedMount FailedAttachVolume",
    CrashLoop "CrashLoopBackOff OOMKilled RunContainerError StartError",
    PodFailed "Error Failed BackoffLimitExceeded",
    Unready "Unhealthy",
    Displaced "Evicted",
    StuckTerminating "Terminating",
    BudgetBlocked "pdb",
    DrainBlocked "SchedulingDisabled",
    NodeDown "NodeNotReady",
    NodePressure "MemoryPressure DiskPressure PIDPressure",
};

pub fn run(options: &Options, common: &Common) -> Result<Verdict, Error> {
    let text = match &options.word {
        Some(word) => find(word)?,
        None => index(),
    };
    match common.output {
        Format::Markdown => render::write_out(&text)?,
        Format::Text => render::print(Format::Text, &(), |page| render::manual(page, &text))?,
        _ => return Err(Error::Usage("a manual page is -o text or -o markdown".to_owned())),
    }
    Ok(Verdict::Passed)
}

/// A cause can belong to several symptoms.
fn find(word: &str) -> Result<String, Error> {
    let is_called = |symptom: &Symptom, others: &str| {
        others.split(' ').chain([symptom.as_str()]).any(|it| it.eq_ignore_ascii_case(word))
    };
    if let Some((.., page)) = PAGES.iter().find(|(symptom, others, _)| is_called(symptom, others)) {
        return Ok((*page).to_owned());
    }
    let row = format!("\n| `{}` |", word.to_lowercase());
    let pages: Vec<_> =
        PAGES.iter().map(|(.., page)| *page).filter(|page| page.to_lowercase().contains(&row)).collect();
    let symptoms = PAGES.iter().map(|(symptom, ..)| symptom.as_str()).collect::<Vec<_>>().join(", ");
    (!pages.is_empty())
        .then(|| pages.join("\n"))
        .ok_or_else(|| Error::Usage(format!("{word:?} is no symptom or cause. The symptoms are: {symptoms}")))
}

fn index() -> String {
    let first_sentence = |page: &'static str| {
        page.lines().nth(2).and_then(|line| line.split_inclusive(". ").next()).unwrap_or_default().trim_end()
    };
    let rows = PAGES.iter().map(|(symptom, _, page)| format!("| `{symptom}` | {} |\n", first_sentence(page)));
    format!(
        "# Symptoms\n\n| Symptom | Meaning |\n|---|---|\n{}\nName one for its causes, and what to do about each.\n",
        rows.collect::<String>()
    )
}
