"""How the picture and the camera move between frames."""
