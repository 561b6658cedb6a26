"""The default engine: geometry and propagation, with nothing to download."""
