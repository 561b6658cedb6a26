"""Making pixels for a hole: warping, blending and spatial synthesis."""
