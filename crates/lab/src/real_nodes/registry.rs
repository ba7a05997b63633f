//! The image registry behind `registry.test`. It has no images: the repository's name chooses how a pull is refused.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        unix::net::{UnixListener, UnixStream},
    },
    path::Path,
    thread,
};

use serde_json::json;

use crate::{Error, Result};

pub(super) struct Registry {
    /// The listening socket, as the type that has `shutdown`.
    socket: UnixStream,
}

impl Registry {
    pub(super) fn start(path: &Path) -> Result<Self> {
        let start = || -> io::Result<Self> {
            let listener = UnixListener::bind(path)?;
            let socket = OwnedFd::from(listener.try_clone()?).into();
            thread::Builder::new().name("lab-registry".to_owned()).spawn(move || {
                for connection in listener.incoming().map_while(Result::ok) {
                    thread::spawn(move || refuse(&connection));
                }
            })?;
            Ok(Self { socket })
        };
        start().map_err(Error::io(format!("serve the registry at {}", path.display())))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        // This fails the thread's `accept`, which ends it.
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

fn refuse(mut connection: &UnixStream) -> io::Result<()> {
    let mut lines = BufReader::new(connection).lines().map_while(Result::ok);
    let request = lines.next().unwrap_or_default();
    lines.find(String::is_empty);

    // The request reads `GET /v2/REPOSITORY/manifests/TAG HTTP/1.1`.
    let (status, code, message) = match request.split('/').nth(2) {
        Some("denied") => ("401 Unauthorized", "UNAUTHORIZED", "authentication required"),
        Some("limited") => ("429 Too Many Requests", "TOOMANYREQUESTS", "pull rate limit reached"),
        Some("broken") => ("503 Service Unavailable", "UNAVAILABLE", "service unavailable"),
        _ => ("404 Not Found", "MANIFEST_UNKNOWN", "manifest unknown"),
    };
    let body = json!({"errors": [{"code": code, "message": message}]}).to_string();
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    connection.write_all(if request.starts_with("HEAD") { head } else { head + &body }.as_bytes())
}
