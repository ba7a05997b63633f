//! Reads an HTTP request, for the lab's own small servers.

use std::io::{self, BufRead};

pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub(crate) headers: Vec<String>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn is_watch(&self) -> bool {
        self.target.contains("watch=true")
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|line| line.split_once(':'));
        pairs.find(|(candidate, _)| candidate.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

/// `None` if the client has hung up.
pub(crate) fn read_request(stream: &mut impl BufRead) -> io::Result<Option<Request>> {
    let lines = stream.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let mut lines = lines.collect::<io::Result<Vec<_>>>()?.into_iter();
    let first = lines.next().unwrap_or_default();
    let mut words = first.split(' ').map(str::to_owned);
    let (Some(method), Some(target)) = (words.next(), words.next()) else { return Ok(None) };
    let mut request = Request { method, target, headers: lines.collect(), body: Vec::new() };
    request.body = vec![0; request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    stream.read_exact(&mut request.body)?;
    Ok(Some(request))
}
