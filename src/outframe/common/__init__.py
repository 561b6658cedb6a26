"""Small tools that every layer uses. Import each from its own module, as some load Numba."""
