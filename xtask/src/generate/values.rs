//! The manual's table of the chart's values, from their schema and their defaults.

use serde_json::Value;

use super::{CHART, read};
use crate::Outcome;

pub fn table() -> Outcome<String> {
    let schema: Value = serde_json::from_str(&read(&format!("{CHART}/values.schema.json"))?)?;
    let defaults: Value = serde_saphyr::from_str(&read(&format!("{CHART}/values.yaml"))?)?;
    Ok(format!("| Value | Meaning | Default |\n|---|---|---|\n{}", rows(&schema, &defaults, "")?))
}

fn rows(schema: &Value, defaults: &Value, prefix: &str) -> Outcome<String> {
    let mut rows_so_far = String::new();
    // Helm passes `global` to every subchart.
    for (name, field) in schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| *name != "global") {
        let default = defaults.get(name).ok_or_else(|| format!("values.yaml lacks {prefix}{name}"))?;
        rows_so_far += &match field["description"].as_str() {
            Some(meaning) => format!("| `{prefix}{name}` | {} | `{default}` |\n", meaning.trim_end_matches('.')),
            None => rows(field, default, &format!("{prefix}{name}."))?,
        };
    }
    Ok(rows_so_far)
}
