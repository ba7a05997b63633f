//! Internal to Holdup: the scheduler's filters and what-if changes.
