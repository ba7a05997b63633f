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
    let steady = message.split_whitespace().map(steady_word).collect::<Vec<_>>().join(" ");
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

fn steady_word(word: &str) -> String {
    let body = word.trim_end_matches(['"', ':', ',', ')', ']', '\\']);
    let (closing, mut body) = (&word[body.len()..], body.to_owned());
    if let Some((scheme, rest)) = body.split_once("://") {
        let (address, query) = rest.split_once('?').map_or((rest, ""), |(address, _)| (address, "?…"));
        let host = address.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
        body = format!("{scheme}://{}{query}", &address[host..]);
    } else if let Some((_, far_end)) = body.split_once("->").filter(|(near_end, _)| near_end.contains(':')) {
        body = far_end.to_owned();
    } else if let Some((key, _)) = secret_option(&body) {
        body = format!("{key}=…");
    }
    if body.parse::<Time>().is_ok() || body.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return format!("…{closing}");
    }
    // The kubelet writes a volume's files to a directory that is named after the time.
    if let Some((before, stamped)) = body.split_once("/..2") {
        body = format!("{before}/…/{}", stamped.split_once('/').map_or("", |(_, rest)| rest));
    }
    let pieces = body.split_inclusive(|c: char| !c.is_ascii_hexdigit()).map(|piece| {
        let after = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if piece.len() - after.len() >= ID_DIGITS { format!("…{after}") } else { piece.to_owned() }
    });
    pieces.collect::<String>() + closing
}

/// Splits a list of options at the first `=` that follows a name like "password".
fn secret_option(word: &str) -> Option<(&str, &str)> {
    let is_secret = |name: &str| {
        let name = name.rsplit(',').next().unwrap_or(name).to_ascii_lowercase();
        ["pass", "secret", "token", "key"].iter().any(|sign| name.contains(sign))
    };
    word.match_indices('=').map(|(at, _)| word.split_at(at)).find(|(before, _)| is_secret(before))
}
