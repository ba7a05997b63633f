//! Internal to Holdup: the reconciler, status, Events and metrics.
