//! Lays out text for a terminal.

use anstyle::Style;
use textwrap::{Options, WordSplitter, core::display_width};

const WIDEST: usize = 120;

pub struct Page {
    text: String,
    /// `None` when the output is not a terminal. Lines are then left whole, for grep.
    width: Option<usize>,
}

pub fn styled(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn bold(text: impl std::fmt::Display) -> String {
    styled(Style::new().bold(), text)
}

pub fn loud(colour: anstyle::AnsiColor, text: impl std::fmt::Display) -> String {
    styled(Style::new().bold().fg_color(Some(colour.into())), text)
}

impl Page {
    pub fn for_stdout() -> Self {
        let size = terminal_size::terminal_size_of(std::io::stdout());
        Self { text: String::new(), width: size.map(|(width, _)| usize::from(width.0).clamp(40, WIDEST)) }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// A line that is never wrapped, such as a command.
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref().trim_end());
        self.text.push('\n');
    }

    /// One empty line, unless the page is empty or has just had one.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, heading: &str) {
        self.gap();
        self.line(bold(heading));
    }

    pub fn paragraph(&mut self, text: &str) {
        self.hanging("", text);
    }

    /// Wraps `text` to the right of `lead`.
    pub fn hanging(&mut self, lead: &str, text: &str) {
        let Some(width) = self.width else { return self.line(format!("{lead}{text}")) };
        let indent = " ".repeat(display_width(lead).min(width / 2));
        let options = Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(text, options.initial_indent(lead).subsequent_indent(&indent)) {
            self.line(line);
        }
    }

    /// Aligned columns, of which the last may wrap.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: &[[String; N]]) {
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| display_width(&row[column])).chain([header[column].len()]).max().unwrap_or(0)
        });
        let lead = |cells: &[&str]| -> String {
            let padded = cells
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - display_width(cell))));
            padded.collect()
        };
        self.gap();
        self.line(bold(lead(&header).trim_end()));
        for row in rows {
            if let Some((last, first)) = row.each_ref().map(String::as_str).split_last() {
                self.hanging(&lead(first), last);
            }
        }
    }
}
