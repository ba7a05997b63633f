//! Results, as text for people or as data.

mod drain;
mod finding;
mod fit;
mod markdown;
mod page;
mod placement;
mod report;
mod roots;
mod timeline;

use std::io::{self, Write};

pub use drain::drain;
pub use fit::fit;
pub use page::Page;
pub use placement::placements;
pub use report::{Scope, report};
use serde::Serialize;
pub use timeline::{Context, timeline};

use crate::{Error, arguments::Format};

const NO_HTML: &str = "only `holdup timeline` has -o html. Use text, json, yaml or markdown";

/// Prints `data` in a machine format, or whatever `describe` writes.
pub fn print(format: Format, data: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Result<(), Error> {
    let failed = |error: &dyn std::error::Error| Error::Output(error.to_string());
    let output = match format {
        Format::Json => serde_json::to_string_pretty(data).map_err(|error| failed(&error))? + "\n",
        Format::Yaml => serde_saphyr::to_string(data).map_err(|error| failed(&error))?,
        Format::Html => return Err(Error::Usage(NO_HTML.to_owned())),
        Format::Text | Format::Markdown => {
            let mut page = if format == Format::Text { Page::for_stdout() } else { Page::markdown() };
            describe(&mut page);
            page.finish()
        }
    };
    write_out(&output)
}

fn write_out(output: &str) -> Result<(), Error> {
    match anstream::stdout().lock().write_all(output.as_bytes()) {
        // The reader, such as `head`, has what it wanted.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Output(error.to_string())),
        _ => Ok(()),
    }
}
