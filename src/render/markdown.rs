//! Markdown in which text from a cluster stays text.

/// Without its colours, and with everything that could be markup escaped.
pub fn text(styled: &str) -> String {
    let plain = anstream::adapter::strip_str(styled).to_string();
    let (mut escaped, mut previous) = (String::new(), None);
    for c in plain.trim().chars() {
        let opens_block = previous.is_none() && "-+=".contains(c);
        // Some renderers link an address, or a mention, wherever it stands.
        let makes_link = (c == '/' && previous == Some(':')) || (c == '.' && escaped.ends_with("www"));
        if opens_block || makes_link || "\\`*_[]<>|&~#$@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        previous = Some(c);
    }
    escaped
}

/// A fence that nothing in the lines can close.
pub fn code_block(styled: &[String]) -> String {
    let lines: Vec<_> = styled.iter().map(|line| anstream::adapter::strip_str(line).to_string()).collect();
    let longest_run = lines.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}{fence}\n", textwrap::dedent(&(lines.join("\n") + "\n")))
}

pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.join(" | "));
    let capitalized = |word: &str| match word.split_at_checked(1) {
        Some((first, rest)) if word != "UID" => first.to_owned() + &rest.to_lowercase(),
        _ => word.to_owned(),
    };
    let body: String = rows.iter().map(|cells| line(cells.each_ref().map(|cell| text(cell)))).collect();
    format!("{}|{}\n{body}", line(header.map(capitalized)), "---|".repeat(N))
}
