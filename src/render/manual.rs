//! A manual page in a terminal. It reads only the Markdown that those pages use.

use super::{Page, page::bold};

pub fn manual(page: &mut Page, markdown: &str) {
    let (mut header, mut is_code) = (Vec::new(), false);
    for line in markdown.lines() {
        let cells = || line.trim_matches('|').split(" | ").map(|cell| plain(cell.trim())).collect::<Vec<_>>();
        match line {
            _ if line.starts_with("```") => is_code = !is_code,
            _ if is_code => page.line(format!("  {line}")),
            "" => {
                header.clear();
                page.gap();
            }
            _ if line.starts_with('#') => page.heading(&plain(line.trim_start_matches(['#', ' ']))),
            _ if line.starts_with("|-") => {}
            _ if line.starts_with('|') && header.is_empty() => header = cells(),
            _ if line.starts_with('|') => row(page, &header, &cells()),
            _ if let Some(item) = line.strip_prefix("- ") => page.hanging("- ", &plain(item)),
            _ => page.paragraph(&plain(line)),
        }
    }
}

/// A table's cells are too long to stand side by side.
fn row(page: &mut Page, header: &[String], cells: &[String]) {
    page.line(bold(cells.first().map_or("", String::as_str)));
    for (title, cell) in header.iter().zip(cells).skip(1) {
        page.hanging(&if header.len() > 2 { format!("  {title}: ") } else { "  ".to_owned() }, cell);
    }
}

/// Without code marks, and with each link reduced to its words.
fn plain(text: &str) -> String {
    let mut pieces = text.split("](");
    let first = pieces.next().unwrap_or_default().to_owned();
    let unlinked = pieces.fold(first, |mut before, after| {
        before.rfind('[').into_iter().for_each(|bracket| before.replace_range(bracket..=bracket, ""));
        before + after.split_once(')').map_or(after, |(_, rest)| rest)
    });
    unlinked.replace('`', "")
}
