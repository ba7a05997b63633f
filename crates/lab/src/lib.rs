//! Internal to Holdup: throwaway clusters made of the real Kubernetes programs.
