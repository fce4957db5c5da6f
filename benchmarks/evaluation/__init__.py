"""Measures a model's fix rate on seeded faults in real packages. See docs/evaluation.md."""
