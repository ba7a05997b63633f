use holdup_lab::{Lab, Tool};
use serde_json::Value;

/// Runs helm in the repository's root, with arguments that are split at spaces. An error is what it printed.
pub fn helm(lab: &Lab, arguments: &str) -> Result<String, String> {
    let mut command = lab.command(Tool::Helm.path().unwrap());
    let output = command.args(arguments.split_whitespace()).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// The one object that a template of the chart makes with these flags.
pub fn rendered(lab: &Lab, template: &str, flags: &str) -> Value {
    let arguments = format!("template holdup charts/holdup -n holdup --show-only templates/{template}.yaml {flags}");
    serde_saphyr::from_str(&helm(lab, &arguments).unwrap()).unwrap()
}
