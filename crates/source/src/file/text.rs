//! One file of text: its encoding, what stands above its data, and whether that is JSON or YAML.

use std::io::{BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use holdup_model::Kind;

use super::{
    BUFFER_BYTES,
    decoders::Decoders,
    loader::Loader,
    logs::WithoutLogs,
    meter::Meter,
    peek,
    problem::{Limit, Problem},
    seams::Parted,
    yaml,
};
use crate::splitter::{Piece, Splitter};

#[derive(Clone, Copy)]
enum Syntax {
    Json,
    Yaml,
}

/// A member of a directory or an archive that is not about Kubernetes is passed over, however broken it is.
pub fn load(input: impl Read, loader: &mut Loader, meter: &Meter, is_member: bool) -> Result<(), Problem> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let (head, mut input) = peek(WithoutLogs::new(BufReader::with_capacity(BUFFER_BYTES, decoded)));
    let Some((start, syntax)) = find_data(&head) else {
        if is_member {
            return Ok(());
        }
        input.read_exact(&mut vec![0; head.len()])?;
        return Err(input.fill_buf().err().map_or_else(|| describe(&head), Problem::from));
    };
    input.read_exact(&mut vec![0; start])?;
    let input = Cursor::new(vec![b'\n'; memchr::memchr_iter(b'\n', &head[..start]).count()]).chain(input);

    let before = loader.begin_file(is_member);
    let outcome = match syntax {
        Syntax::Json => load_json(input, loader, is_member),
        Syntax::Yaml => yaml::load(Parted::new(input), loader, meter),
    };
    let is_foreign = is_member && loader.objects_used() == before && !begins_as_objects(&head);
    match outcome {
        Err(Problem::Limit(Limit::Object | Limit::Yaml(_))) if is_foreign => Ok(()),
        Err(problem) if is_foreign && !matches!(problem, Problem::Limit(_) | Problem::LaterSnapshot(_)) => Ok(()),
        outcome => outcome,
    }
}

/// Where the data begins. Above it can be kubectl's warnings, a shell's prompt or a fence from a chat message.
fn find_data(head: &[u8]) -> Option<(usize, Syntax)> {
    let (mut offset, mut is_first) = (0, true);
    for line in head.split_inclusive(|byte| *byte == b'\n') {
        let rest = &head[offset..];
        let text = if is_first { rest.trim_ascii_start() } else { rest };
        let next = text.get(1..).unwrap_or_default().trim_ascii_start().first();
        let key = text.iter().position(|byte| !byte.is_ascii_alphanumeric()).map_or(text, |end| &text[..end]);
        let is_key = key.first().is_some_and(u8::is_ascii_lowercase)
            && text[key.len()..]
                .strip_prefix(b":")
                .is_some_and(|after| after.first().is_none_or(u8::is_ascii_whitespace))
            && ![b"error".as_slice(), b"warning"].contains(&key);
        match text.first() {
            // YAML can begin with a brace too, but its keys are then unquoted.
            Some(b'{') if next.is_some_and(u8::is_ascii_alphabetic) => return Some((offset, Syntax::Yaml)),
            Some(b'{') => return Some((offset, Syntax::Json)),
            Some(b'[') if matches!(next, Some(b'{' | b']')) => return Some((offset, Syntax::Json)),
            _ if is_key || text.starts_with(b"- ") => return Some((offset, Syntax::Yaml)),
            _ => {}
        }
        is_first &= line.trim_ascii().is_empty();
        offset += line.len();
    }
    None
}

/// What a file with no data has instead.
fn describe(head: &[u8]) -> Problem {
    let text = String::from_utf8_lossy(head);
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let Some(first) = lines.clone().next() else { return Problem::Empty };
    let known = lines.find_map(|(line, number)| {
        let what = match line.split_whitespace().next()? {
            "Name:" => "the output of `kubectl describe`".to_owned(),
            "NAME" | "NAMESPACE" | "LAST" => "a table".to_owned(),
            "Error" | "error:" | "No" | "Unable" | "The" => {
                format!("a message: {:?}", line.chars().take(160).collect::<String>())
            }
            _ => return None,
        };
        Some(Problem::Prose { line: number, what })
    });
    known.unwrap_or(Problem::Prose {
        line: first.1,
        what: if head.contains(&0) { "binary data" } else { "plain text" }.to_owned(),
    })
}

/// Whether the file begins as an object that is read, or as a list, whose kind can come last. A manifest does not.
fn begins_as_objects(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let mut words =
        text.split(|c: char| c.is_whitespace() || "{\":,".contains(c)).filter(|it| !["", "---"].contains(it));
    let is_list = words.next() == Some("apiVersion") && words.nth(1) == Some("items");
    let mut named = text.split("kind").skip(1).filter_map(|rest| {
        let value = rest.trim_start_matches('"').strip_prefix(':')?.trim_start_matches([' ', '"']);
        value.split(|c: char| !c.is_ascii_alphanumeric()).next()
    });
    let has_been_stored = ["uid", "resourceVersion"].iter().any(|field| text.contains(field)) && !text.contains("{{ ");
    let is_known = |name: &str| {
        Kind::identify("", name.trim_end_matches("List")).is_some() && (name.ends_with("List") || has_been_stored)
    };
    is_list || named.next().is_some_and(is_known)
}

fn load_json(input: impl BufRead, loader: &mut Loader, is_member: bool) -> Result<(), Problem> {
    std::thread::scope(|scope| {
        let (mut decoders, seen_before, mut has_failed) = (Decoders::new(scope), loader.objects_seen(), false);
        let outcome = split(input, |piece, line| {
            // A log can quote objects, but hardly on its first line.
            let may_be_log = is_member && matches!(piece, Piece::Object(_)) && loader.objects_seen() == seen_before;
            let taken = decoders.take(piece, line, loader);
            let taken = taken.and_then(|()| if may_be_log { decoders.finish(loader) } else { Ok(()) });
            has_failed = taken.is_err();
            taken.map(|()| !may_be_log || loader.objects_seen() > seen_before)
        });
        // What is wrong with an earlier object is told before what ended the reading.
        if has_failed { outcome } else { decoders.finish(loader).and(outcome) }
    })
}

/// Passes on each piece, for as long as `take` returns true.
fn split(mut input: impl BufRead, mut take: impl FnMut(Piece, usize) -> Result<bool, Problem>) -> Result<(), Problem> {
    let (mut splitter, mut goes_on) = (Splitter::among_prose(), true);
    while goes_on {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(splitter.finish()?);
        }
        splitter.feed(chunk, |piece, line| {
            goes_on = goes_on && take(piece, line)?;
            Ok::<_, Problem>(())
        })?;
        let length = chunk.len();
        input.consume(length);
    }
    Ok(())
}
