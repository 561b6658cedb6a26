"""Recall by propagation: fill a hole from other frames, along completed optical flow."""
