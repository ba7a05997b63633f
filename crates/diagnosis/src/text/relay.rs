//! Passes on another program's message.

use holdup_model::Time;

use super::{Text, by_audience, of_nodes, quoted};

const HEAD_BYTES: usize = 160;
const TAIL_BYTES: usize = 420;
/// A run of hex digits this long is an id that is new for each attempt.
const ID_DIGITS: usize = 32;

/// The message as it is for the terminal. Wherever it is stored, it lacks the credentials that a URL or a mount option
/// can hold, and the ports, times and ids that would rewrite it on each attempt.
pub fn relayed(message: &str) -> Text {
    let steady = without_credentials(message)
        .split_whitespace()
        .map(|word| edit_word(word, steady_word))
        .collect::<Vec<_>>()
        .join(" ");
    by_audience(quoted(&ends_of(message)), of_nodes(quoted(&ends_of(&steady)), "(hidden)"))
}

/// Wrapped errors name the operation first, and the cause last.
fn ends_of(message: &str) -> String {
    if message.len() <= HEAD_BYTES + TAIL_BYTES {
        return message.to_owned();
    }
    let (head, tail) =
        (message.floor_char_boundary(HEAD_BYTES), message.ceil_char_boundary(message.len() - TAIL_BYTES));
    format!("{} … {}", &message[..head], &message[tail..])
}

/// The message without the credentials that a URL or a mount option can hold.
pub fn without_credentials(message: &str) -> String {
    message.split_inclusive(char::is_whitespace).map(|word| edit_word(word, hide_credentials)).collect()
}

/// Edits a word less the punctuation that closes it.
fn edit_word(word: &str, edit: fn(&str) -> String) -> String {
    let body = word.trim_end().trim_end_matches(['"', ':', ',', ')', ']', '\\']);
    edit(body) + &word[body.len()..]
}

fn hide_credentials(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://") {
        let (address, query) = rest.split_once('?').map_or((rest, ""), |(address, _)| (address, "?…"));
        let host = address.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
        return format!("{scheme}://{}{query}", &address[host..]);
    }
    secret_option(word).map_or_else(|| word.to_owned(), |(key, _)| format!("{key}=…"))
}

fn steady_word(word: &str) -> String {
    if word.parse::<Time>().is_ok() || word.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return "…".to_owned();
    }
    let mut body = word
        .split_once("->")
        .filter(|(near_end, _)| near_end.contains(':'))
        .map_or(word, |(_, far_end)| far_end)
        .to_owned();
    // The kubelet writes a volume's files to a directory that is named after the time.
    if let Some((before, stamped)) = body.split_once("/..2") {
        body = format!("{before}/…/{}", stamped.split_once('/').map_or("", |(_, rest)| rest));
    }
    let pieces = body.split_inclusive(|c: char| !c.is_ascii_hexdigit()).map(|piece| {
        let after = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if piece.len() - after.len() >= ID_DIGITS { format!("…{after}") } else { piece.to_owned() }
    });
    pieces.collect()
}

/// Splits a list of options at the first `=` that follows a name like "password".
fn secret_option(word: &str) -> Option<(&str, &str)> {
    let is_secret = |name: &str| {
        let name = name.rsplit(',').next().unwrap_or(name).to_ascii_lowercase();
        ["pass", "secret", "token", "key"].iter().any(|sign| name.contains(sign))
    };
    word.match_indices('=').map(|(at, _)| word.split_at(at)).find(|(before, _)| is_secret(before))
}
