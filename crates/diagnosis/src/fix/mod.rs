//! Fixes, and the commands that make them.

mod command;
pub mod delivery;
pub mod edit;
mod ownership;
pub mod patch;
pub mod plan;
mod recreate;
pub mod refusal;

pub use command::{Kubectl, Step, shell_word};
pub use ownership::belongs_elsewhere;

use crate::{Audience, Text, text::ToText};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fix {
    pub summary: Text,
    pub steps: Vec<Step>,
    /// Whether it removed the symptom in simulation.
    pub verified: bool,
    pub risk: Text,
}

impl Fix {
    /// Advice that cannot be simulated, or has not been yet.
    pub(crate) fn advice(summary: Text) -> Self {
        Self { summary, ..Self::default() }
    }

    #[must_use]
    pub(crate) fn run(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Adds a sentence to the risk. `None` adds nothing.
    #[must_use]
    pub(crate) fn risking(mut self, risk: impl ToText) -> Self {
        let risk = risk.to_text();
        if self.risk.contains(&risk) {
            return self;
        }
        if !self.risk.is_empty() {
            self.risk.push(" ".to_text());
        }
        self.risk.push(risk);
        self
    }

    /// One step a line. `None` if there are no steps, or one cannot be written safely.
    pub fn command(&self, kubectl: &Kubectl) -> Option<String> {
        let lines: Option<Vec<_>> = self.steps.iter().map(|step| step.render(kubectl)).collect();
        lines.filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"))
    }

    /// The command on one line, if the audience may see all that it names.
    pub fn inline_command(&self, audience: Audience) -> Option<String> {
        let shown = self.steps.iter().all(|step| step.is_visible_to(audience));
        self.command(&Kubectl::default()).filter(|_| shown).map(|command| command.replace('\n', " && "))
    }
}
