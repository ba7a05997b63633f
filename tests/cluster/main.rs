//! Holdup's programs, run against real Kubernetes.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod command;
mod diagnoses;
mod drains;
mod events;
mod findings;
mod kubelet;
mod manual;
mod quiet;
mod scheduling;
mod storm;
mod support;
