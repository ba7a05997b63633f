//! Lays out text for a terminal.

use anstyle::Style;
use textwrap::{Options, WordSplitter, core::display_width};

use super::markdown;

const WIDEST: usize = 120;
/// Stands in for the height of a screen where there is none.
const USUAL_HEIGHT: usize = 50;
/// For the prompt before and after.
const PROMPT_ROWS: usize = 2;

pub struct Page {
    text: String,
    /// `None` when the output is not a terminal. Lines are then left whole, for grep.
    width: Option<usize>,
    /// `None` for a document, which may be of any length.
    height: Option<usize>,
    /// For Markdown: the lines of the code block that is being written.
    code: Option<Vec<String>>,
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
        Self {
            text: String::new(),
            width: size.map(|(width, _)| usize::from(width.0).clamp(40, WIDEST)),
            height: Some(size.map_or(USUAL_HEIGHT, |(_, height)| usize::from(height.0).saturating_sub(PROMPT_ROWS))),
            code: None,
        }
    }

    /// An empty page of the same size, for a draft.
    pub fn blank(&self) -> Self {
        Self { text: String::new(), code: None, ..*self }
    }

    pub fn height(&self) -> Option<usize> {
        self.height
    }

    pub fn is_terminal(&self) -> bool {
        self.width.is_some()
    }

    /// How many rows of a screen it takes, where a long command runs on.
    pub fn rows(&self) -> usize {
        self.text.lines().map(|line| self.width.map_or(1, |width| display_width(line).div_ceil(width).max(1))).sum()
    }

    /// One line, of which `text` is cut to fit the terminal.
    pub fn clipped(&mut self, lead: &str, text: &str) {
        let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(display_width(lead) + 1));
        let fits = |end: &usize| display_width(&text[..*end]) <= room;
        match text.char_indices().map(|(end, _)| end).take_while(fits).last().filter(|_| display_width(text) > room) {
            Some(end) => self.line(format!("{lead}{}…", &text[..end])),
            None => self.line(format!("{lead}{text}")),
        }
    }

    /// A page on which an indented line is code, and a line that opens with a style is a heading.
    pub fn markdown() -> Self {
        Self { text: String::new(), width: None, height: None, code: Some(Vec::new()) }
    }

    pub fn width(&self) -> usize {
        self.width.unwrap_or(100)
    }

    /// Ends any code block, and returns whether this is Markdown. If so, it adds the block.
    fn add_block(&mut self, block: impl FnOnce() -> String) -> bool {
        let Some(code) = self.code.as_mut().map(std::mem::take) else { return false };
        let code = (!code.is_empty()).then(|| markdown::code_block(&code));
        for block in code.into_iter().chain([block()]).filter(|block| !block.is_empty()) {
            let last = self.text.lines().next_back();
            if last.is_some_and(|last| !(last.starts_with("- ") && block.starts_with("- "))) {
                self.text.push('\n');
            }
            self.text.push_str(block.trim_end());
            self.text.push('\n');
        }
        true
    }

    pub fn title(&mut self, title: &str) {
        if !self.add_block(|| format!("# {}", markdown::text(title))) {
            self.line(title);
        }
    }

    pub fn finish(mut self) -> String {
        self.add_block(String::new);
        self.text
    }

    /// A line that is never wrapped, such as a command.
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref().trim_end();
        if let Some(code) = self.code.as_mut().filter(|_| line.starts_with(' ')) {
            return code.push(line.to_owned());
        }
        let marker = line.find('\x1b').map_or("", |place| if place == 0 { "## " } else { "- " });
        if !self.add_block(|| format!("{marker}{}", markdown::text(line))) {
            self.text.push_str(line);
            self.text.push('\n');
        }
    }

    /// One empty line, unless the page is empty or has just had one.
    pub fn gap(&mut self) {
        if self.code.is_none() && !self.text.is_empty() && !self.text.ends_with("\n\n") {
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
        let bullet = if lead.starts_with(' ') { "- " } else { "" };
        // A styled lead is a label, which loses its column here.
        let label = || {
            if lead.contains('\x1b') {
                format!("{}: ", anstream::adapter::strip_str(lead).to_string().trim())
            } else {
                lead.to_owned()
            }
        };
        if self.add_block(|| format!("{bullet}{}", markdown::text(&format!("{}{text}", label())))) {
            return;
        }
        let Some(width) = self.width else { return self.line(format!("{lead}{text}")) };
        let indent = " ".repeat(display_width(lead).min(width / 2));
        let options = Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(text, options.initial_indent(lead).subsequent_indent(&indent)) {
            self.line(line);
        }
    }

    /// Aligned columns, of which the last may wrap.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: &[[String; N]]) {
        if self.add_block(|| markdown::table(header, rows)) {
            return;
        }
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
