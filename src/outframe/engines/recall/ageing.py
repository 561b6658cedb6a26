"""How fast a memory goes out of date, whether geometry or propagation holds it."""

CHANGE_RATE = 0.02  # odds of being wrong, a second: after a minute, any street may look otherwise
