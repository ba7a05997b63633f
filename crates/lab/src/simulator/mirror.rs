//! Keeps the simulator's copy of nodes and pods current.

use std::{
    collections::BTreeMap,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::Sender,
    },
    thread,
    time::Duration,
};

use serde_json::Value;

use super::{items, text};
use crate::Api;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Node,
    Pod,
}

pub(super) enum Change {
    Listed(Vec<Value>),
    Updated(Value),
    Deleted(Value),
}

impl Change {
    /// Returns the key of an updated object: `NAMESPACE/NAME`, or a node's name.
    pub(super) fn apply(self, objects: &mut BTreeMap<String, Value>) -> Option<String> {
        match self {
            Self::Listed(all) => *objects = all.into_iter().map(|object| (key(&object), object)).collect(),
            Self::Deleted(object) => drop(objects.remove(&key(&object))),
            Self::Updated(object) => {
                let key = key(&object);
                objects.insert(key.clone(), object);
                return Some(key);
            }
        }
        None
    }
}

fn key(object: &Value) -> String {
    let name = text(&object["metadata"]["name"]);
    object["metadata"]["namespace"].as_str().map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

pub(super) fn follow(api: &Api, kind: Kind, changes: &Sender<(Kind, Change)>, stopped: &AtomicBool) {
    while !stopped.load(Ordering::Relaxed) {
        list_and_watch(api, kind, changes);
        thread::sleep(Duration::from_millis(200));
    }
}

/// Returns when the watch ends. Whatever ended it, the remedy is to list again.
fn list_and_watch(api: &Api, kind: Kind, changes: &Sender<(Kind, Change)>) -> Option<()> {
    let path = match kind {
        Kind::Node => "/api/v1/nodes?",
        Kind::Pod => "/api/v1/pods?fieldSelector=spec.nodeName!%3D&",
    };
    let list = api.get(path).ok()?;
    changes.send((kind, Change::Listed(items(&list["items"]).to_vec()))).ok()?;
    let version = text(&list["metadata"]["resourceVersion"]);
    for mut event in api.watch(&format!("{path}watch=true&resourceVersion={version}")).ok()? {
        let object = event.get_mut("object")?.take();
        let change = match text(&event["type"]) {
            "ADDED" | "MODIFIED" => Change::Updated(object),
            "DELETED" => Change::Deleted(object),
            _ => return None,
        };
        changes.send((kind, change)).ok()?;
    }
    Some(())
}
