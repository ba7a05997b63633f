//! Results, as text for people or as data.

mod drain;
mod finding;
mod fit;
mod page;
mod placement;
mod report;

use std::io::{self, Write};

pub use drain::drain;
pub use fit::fit;
pub use page::Page;
pub use placement::placements;
pub use report::{Scope, report};
use serde::Serialize;

use crate::{Error, arguments::Format};

/// Prints `data` in a machine format, or whatever `describe` writes.
pub fn print(format: Format, data: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Result<(), Error> {
    let failed = |error: &dyn std::error::Error| Error::Output(error.to_string());
    let output = match format {
        Format::Json => serde_json::to_string_pretty(data).map_err(|error| failed(&error))? + "\n",
        Format::Yaml => serde_saphyr::to_string(data).map_err(|error| failed(&error))?,
        Format::Text => {
            let mut page = Page::for_stdout();
            describe(&mut page);
            page.finish()
        }
    };
    match anstream::stdout().lock().write_all(output.as_bytes()) {
        // The reader, such as `head`, has what it wanted.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(failed(&error)),
        _ => Ok(()),
    }
}
