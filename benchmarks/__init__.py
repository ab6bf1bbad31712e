"""The measurements behind docs/performance.md and docs/cluster.md. `scripts/benchmark` runs them."""
