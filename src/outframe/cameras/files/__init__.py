"""Readers of calibration files, behind `Camera.load`."""
