//! Counts what is read and what that expands to, so that a small file cannot take all memory or time.

use std::{
    cell::Cell,
    io::{self, Read, Seek, SeekFrom},
    rc::Rc,
};

use super::problem::{Limit, Problem};

pub const MOST_BYTES: u64 = 32 << 30;
/// A dump of identical pods shrinks about 200 times, and deflate's own limit is 1,032.
pub const MOST_EXPANSION: u64 = 500;
/// Up to here, any expansion is let through.
const HARMLESS_BYTES: u64 = 64 << 20;
/// For what cannot be streamed: a zip archive that is not a file of its own, and items that precede their list's kind.
pub const MOST_HELD: usize = 256 << 20;

#[derive(Clone, Default)]
pub struct Meter {
    stored: Rc<Cell<u64>>,
    expanded: Rc<Cell<u64>>,
}

pub struct Metered<R> {
    input: R,
    meter: Meter,
    is_expanded: bool,
}

impl Meter {
    pub fn stored<R>(&self, input: R) -> Metered<R> {
        Metered { input, meter: self.clone(), is_expanded: false }
    }

    pub fn expanded<R>(&self, input: R) -> Metered<R> {
        Metered { input, meter: self.clone(), is_expanded: true }
    }

    pub fn stored_bytes(&self) -> u64 {
        self.stored.get()
    }

    pub fn charge(&self, bytes: usize) -> Result<(), Limit> {
        let (stored, expanded) = (self.stored.get(), self.expanded.get() + bytes as u64);
        self.expanded.set(expanded);
        match () {
            () if stored.max(expanded) > MOST_BYTES => Err(Limit::Bytes),
            () if expanded > HARMLESS_BYTES.max(stored.saturating_mul(MOST_EXPANSION)) => Err(Limit::Expansion),
            () => Ok(()),
        }
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.input.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Problem::Truncated(self.meter.stored_bytes()).into(),
            _ => error,
        })?;
        if !self.is_expanded {
            self.meter.stored.set(self.meter.stored.get() + bytes as u64);
        }
        self.meter.charge(if self.is_expanded { bytes } else { 0 }).map_err(Problem::from)?;
        Ok(bytes)
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.input.seek(position)
    }
}
