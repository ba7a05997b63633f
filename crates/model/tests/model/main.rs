//! The model, against simple oracles. Every run tries the same cases.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod compact;
mod decoding;
mod indexes;
mod quantities;
mod selectors;

use holdup_model::{Decoded, Kind, decode};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn decoded(kind: Kind, object: &serde_json::Value) -> Decoded {
    decode(kind, object.to_string().as_bytes(), "default")
}
