//! Reads a failed pull's message. Runtimes and registries word it in many ways.
//!
//! A name holds no space, so whole words in a row can only be the runtime's own.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// `mixed` when another credential was refused in the same attempt.
    NotFound {
        is_layer: bool,
        is_mixed: bool,
    },
    Denied,
    RateLimited,
    /// Follows "the registry".
    Unreachable(&'static str),
    Tls(&'static str),
    WrongPlatform,
    ShortName,
    DiskFull,
    /// The runtime, or its storage, fails on the node.
    OnNode,
    /// The kubelet's own limit on pulls a second.
    Throttled,
}

const NETWORK: &[(&[&str], &str)] = &[
    (&["proxyconnect tcp"], "cannot be reached through the node's proxy"),
    (
        &["tcp lookup", "no such host", "failure in name resolution", "server misbehaving"],
        "has a name that the node cannot resolve",
    ),
    (&["connection refused"], "refuses connections"),
    (
        &["i/o timeout", "handshake timeout", "connection timed out", "deadline exceeded", "timeout exceeded"],
        "does not answer in time",
    ),
    (&["network is unreachable", "no route to host"], "has no route from the node"),
    (&["connection reset", "unexpected eof"], "drops the connection"),
    (
        &["500 internal server error", "502 bad gateway", "503 service unavailable", "504 gateway"],
        "answers with a server error",
    ),
];

const DENIALS: &[&str] = &[
    "pull access denied",
    "401 unauthorized",
    "403 forbidden",
    "no basic auth credentials",
    "failed to authorize",
    "access to the resource is denied",
    "authentication required",
    "invalid username/password",
    "unauthorized:",
    "denied:",
];

struct Words {
    /// In lower case, without the punctuation around them, between single spaces.
    bare: String,
    /// The words that end in a colon, as an error's code does.
    codes: Vec<String>,
}

impl Words {
    fn of(message: &str, image: &str) -> Self {
        let tag = image.rsplit_once(':').map_or("latest", |(_, tag)| tag);
        let message = message.replace("\\n", " ").replace(&format!("manifest {tag} in "), "").to_ascii_lowercase();
        let words: Vec<_> = message.split_whitespace().collect();
        let bare: Vec<_> = words.iter().map(|word| word.trim_matches(|c: char| !c.is_ascii_alphanumeric())).collect();
        let before = [""].iter().chain(&bare);
        let is_name =
            |before: &str| ["for", "in", "lookup", "host", "registry", "image", "reference"].contains(&before);
        let codes = words.iter().zip(before).filter(|(word, before)| word.ends_with(':') && !is_name(before));
        Self { bare: format!(" {} ", bare.join(" ")), codes: codes.map(|(word, _)| (*word).to_owned()).collect() }
    }

    fn has_any(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| match sign.ends_with(':') {
            true => self.codes.iter().any(|code| code == sign),
            false => self.bare.contains(&format!(" {sign} ")),
        })
    }
}

/// A message can list several sources and credentials. What keeps a registry from answering at all goes first.
pub fn read(message: &str, image: &str) -> Option<Fault> {
    let words = Words::of(message, image);
    let has = |signs: &[&str]| words.has_any(signs);
    let network = NETWORK.iter().find(|(signs, _)| has(signs));
    // A token service can answer 404 too, and a credential helper can be missing.
    let is_of_image =
        !has(&["executable file not found"]) && !has(&["404 not found"]) || !has(DENIALS) && has(&["404 not found"]);
    Some(match () {
        () if has(&["pull qps exceeded"]) => Fault::Throttled,
        () if has(&["no match for platform", "no image found in", "no matching manifest for"]) => Fault::WrongPlatform,
        () if has(&["no space left on device"]) => Fault::DiskFull,
        () if has(&[
            "dial unix",
            "failed to extract layer",
            "extraction snapshot",
            "input/output error",
            "read-only file system",
        ]) =>
        {
            Fault::OnNode
        }
        // The kubelet's own deadline ends a pull that is only slow.
        () if has(&["context deadline exceeded"]) && !message.contains("://") => return None,
        () if has(&["did not resolve to an alias", "short name mode is enforcing"]) => Fault::ShortName,
        () if has(&["429 too many requests", "toomanyrequests:", "pull rate limit"]) => Fault::RateLimited,
        () if has(&["gave http response to https client"]) => {
            Fault::Tls("speaks plain HTTP, and the node expects HTTPS")
        }
        () if has(&["x509:"]) && has(&["certificate has expired"]) => {
            Fault::Tls("has an expired certificate, or the node's clock is wrong")
        }
        () if has(&["x509:"]) && has(&["unknown authority"]) => {
            Fault::Tls("has a certificate from an authority that the node does not trust")
        }
        () if has(&["x509:", "tls:"]) => Fault::Tls("has a certificate or a TLS setup that the node rejects"),
        () if let Some((_, how)) = network => Fault::Unreachable(how),
        () if has(&["manifest unknown", "name unknown"]) || (has(&["not found"]) && is_of_image) => {
            Fault::NotFound { is_layer: has(&["could not fetch content descriptor"]), is_mixed: has(DENIALS) }
        }
        () if has(DENIALS) => Fault::Denied,
        () if has(&["failed to do request", "pinging container registry", "pinging docker registry"])
            && !has(&["context canceled"]) =>
        {
            Fault::Unreachable("cannot be reached")
        }
        () => return None,
    })
}

/// A name's first part is a host only if it could not be a Docker Hub account.
pub fn registry_of(image: &str) -> &str {
    let host = image.split_once('/').map(|(first, _)| first);
    host.filter(|host| host.contains(['.', ':']) || *host == "localhost").unwrap_or("docker.io")
}

/// The host of the request that failed. A registry sends pulls on to others, for tokens and for layers.
pub fn peer_in(message: &str) -> Option<&str> {
    let authority = message.rsplit_once("\"https://")?.1.split(['/', '"', '?']).next()?;
    authority.rsplit('@').next()
}
