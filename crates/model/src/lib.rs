//! Internal to Holdup: the slim, indexed cluster state.
