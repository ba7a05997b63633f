use std::{
    collections::BTreeSet,
    io,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    sync::{Mutex, PoisonError},
};

use crate::{Error, Result};

/// Below the kernel's ephemeral range, so that no client socket takes a port before its program has bound it.
const CANDIDATES: Range<u16> = 11_000..32_000;

/// A loopback port that is free now, and that this process has not handed out before.
pub fn free_port() -> Result<u16> {
    static HANDED_OUT: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut handed_out = HANDED_OUT.lock().unwrap_or_else(PoisonError::into_inner);
    std::iter::repeat_with(|| fastrand::u16(CANDIDATES))
        .take(1000)
        .find(|&port| handed_out.insert(port) && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .ok_or_else(|| Error::io("find a free loopback port")(io::ErrorKind::AddrInUse.into()))
}
