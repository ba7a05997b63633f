//! Internal to Holdup: fills the model from files or from a cluster.
