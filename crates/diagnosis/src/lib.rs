//! Internal to Holdup: findings from the model.
