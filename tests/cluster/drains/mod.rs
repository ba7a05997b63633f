//! Budgets and drains, judged by the real disruption controller, the Eviction API and `kubectl drain`.

mod differential;
mod objects;
mod operator;
mod real_drain;
