"""The memory that one job may fill with frames. Large frames get fewer neighbours, not more."""

BUDGET_BYTES = 800_000_000


def frames_within(share: float, frame_bytes: float) -> int:
    """How many frames fit in a share of the budget."""
    return int(share * BUDGET_BYTES // frame_bytes)
