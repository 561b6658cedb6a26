"""FGT (Zhang, Fu and Liu, ECCV 2022): flow completion, and the flow-guided transformer."""
