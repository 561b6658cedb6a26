"""What each network is shown, what it is scored by, and the plain method that it must beat."""
