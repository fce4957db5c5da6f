"""Speed and memory, with a model that answers at once. Linux only. docs/performance.md has the figures."""
