"""The benchmarks, which docs/performance.md describes."""
