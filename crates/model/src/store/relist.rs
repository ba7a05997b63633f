use std::hash::{BuildHasher, Hash};

use foldhash::{HashSet, quality::FixedState};

/// The objects that a list has shown so far, at eight bytes each. Whatever it never shows was deleted unseen.
#[derive(Default)]
pub(super) struct Seen(HashSet<u64>);

impl Seen {
    pub fn mark(&mut self, identity: impl Hash) {
        self.0.insert(FixedState::default().hash_one(identity));
    }

    pub fn has(&self, identity: impl Hash) -> bool {
        self.0.contains(&FixedState::default().hash_one(identity))
    }
}
