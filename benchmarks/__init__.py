"""The measurements behind docs/performance.md and the pages of results. `scripts/benchmark` runs them."""
