#!/usr/bin/env bash
# Usage: watchdog.sh LAB_DIR
# Waits for its standard input to close, then removes the lab's cgroups, network namespaces and directory.
set -u
shopt -s nullglob
trap '' HUP INT TERM PIPE TTOU
dir=${1:?}

# Killed processes take a moment to leave their cgroups and to stop writing. The last try shows its error.
persist() {
  for _ in {1..600}; do
    "$@" 2>/dev/null && return
    sleep 0.05
  done
  "$@"
}

read -r _

for record in "$dir"/nodes/*/cgroups; do
  while read -r cgroup; do
    if [ -d "$cgroup" ]; then persist find "$cgroup" -depth -type d -delete; fi
  done <"$record"
done
for namespace in /run/netns/"${dir##*/}"-*; do
  ip netns delete "${namespace##*/}"
done
persist rm -rf --one-file-system "$dir"
