"""Benchmarks. Each is a module to run, and prints Markdown. See docs/development.md."""
