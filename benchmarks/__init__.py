"""The measurements of docs/results.md and docs/reproduction.md. `scripts/benchmark` runs them."""
