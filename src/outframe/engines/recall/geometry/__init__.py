"""Recall by geometry: track the camera, and draw what left the view where it now lies."""
