//! Decodes a large file's objects on several threads. They still reach the loader in the file's order.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, Scope},
};

use holdup_model::{Decoded, Kind};

use super::{heading::decode_if_plain, loader::Loader, problem::Problem};
use crate::splitter::Piece;

const BATCH_BYTES: usize = 256 << 10;
/// One thread cuts the file and fills the model, and cannot keep more than these busy.
const MOST_THREADS: usize = 3;
const BATCHES_A_THREAD: usize = 4;

#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    list_kind: Option<Kind>,
    objects: Vec<Pending>,
}

struct Pending {
    place: Range<usize>,
    last_line: usize,
    is_item: bool,
    decoded: Option<Decoded>,
}

pub struct Decoders<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    filling: Batch,
    /// Started with the first full batch, so that a small file needs none. They are used in turn.
    threads: VecDeque<(Sender<Batch>, Receiver<Batch>)>,
    under_way: usize,
}

impl Batch {
    fn decode(&mut self, default_namespace: &str) {
        for object in &mut self.objects {
            let list_kind = self.list_kind.filter(|_| object.is_item);
            object.decoded = decode_if_plain(&self.text[object.place.clone()], list_kind, default_namespace);
        }
    }

    fn deliver(&mut self, loader: &mut Loader) -> Result<(), Problem> {
        let outcome = self.objects.drain(..).try_for_each(|Pending { place, last_line, is_item, decoded }| {
            let json = &self.text[place];
            match decoded {
                Some(decoded) => loader.take_decoded(decoded, json, is_item),
                None => loader.take(if is_item { Piece::Item(json) } else { Piece::Object(json) }, last_line),
            }
        });
        self.text.clear();
        outcome
    }
}

impl<'scope, 'env> Decoders<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>) -> Self {
        Self { scope, filling: Batch::default(), threads: VecDeque::new(), under_way: 0 }
    }

    /// The piece may reach the loader only by [`Self::finish`].
    pub fn take(&mut self, piece: Piece, last_line: usize, loader: &mut Loader) -> Result<(), Problem> {
        let (Piece::Item(json) | Piece::Object(json)) = piece else {
            return self.finish(loader).and_then(|()| loader.take(piece, last_line));
        };
        let Batch { text, objects, list_kind } = &mut self.filling;
        let (place, is_item) = (text.len()..text.len() + json.len(), matches!(piece, Piece::Item(_)));
        text.extend_from_slice(json);
        objects.push(Pending { place, last_line, is_item, decoded: None });
        *list_kind = loader.list_kind();
        if text.len() < BATCH_BYTES { Ok(()) } else { self.hand_out(loader) }
    }

    /// Brings the loader up to date.
    pub fn finish(&mut self, loader: &mut Loader) -> Result<(), Problem> {
        while self.under_way > 0 {
            self.collect(loader)?;
        }
        self.filling.decode(&loader.default_namespace);
        self.filling.deliver(loader)
    }

    fn hand_out(&mut self, loader: &mut Loader) -> Result<(), Problem> {
        if self.threads.is_empty() {
            self.start_threads(&loader.default_namespace);
        }
        if self.threads.is_empty() {
            return self.finish(loader);
        }
        let is_full = self.under_way == self.threads.len() * BATCHES_A_THREAD;
        let emptied = if is_full { self.collect(loader)? } else { Batch::default() };
        let (batches, _) = &self.threads[self.under_way % self.threads.len()];
        batches.send(std::mem::replace(&mut self.filling, emptied)).map_err(|_| stopped())?;
        self.under_way += 1;
        Ok(())
    }

    /// Delivers the oldest batch, and returns it emptied.
    fn collect(&mut self, loader: &mut Loader) -> Result<Batch, Problem> {
        let mut batch = self.threads.front().and_then(|(_, done)| done.recv().ok()).ok_or_else(stopped)?;
        self.threads.rotate_left(1);
        self.under_way -= 1;
        batch.deliver(loader).map(|()| batch)
    }

    /// Where none can be started, the reading thread does their work.
    fn start_threads(&mut self, default_namespace: &str) {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..if cores > 1 { cores.min(MOST_THREADS) } else { 0 } {
            let ((batches, waiting), (results, done)) = (mpsc::channel::<Batch>(), mpsc::channel());
            let namespace = default_namespace.to_owned();
            let work = move || {
                waiting.into_iter().try_for_each(|mut batch| {
                    batch.decode(&namespace);
                    results.send(batch).ok()
                })
            };
            self.threads.extend(thread::Builder::new().spawn_scoped(self.scope, work).ok().map(|_| (batches, done)));
        }
    }
}

fn stopped() -> Problem {
    std::io::Error::other("a thread that decodes it stopped, which is a bug in Holdup").into()
}
