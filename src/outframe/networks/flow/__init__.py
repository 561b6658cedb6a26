"""Networks that estimate the motion between two pictures."""
