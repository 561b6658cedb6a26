"""Recall by propagation: fill a hole from other frames, along completed optical flow.

This is flow-guided video completion, as in Xu et al., "Deep Flow-Guided Video Inpainting" (2019)
and Gao et al., "Flow-edge Guided Video Completion" (2020), but with nothing learned. `offline` and
`online` are the entry points, and `parameters` holds the tuning. The steps are:

- for each pair of frames: `frames`, `homography`, `particles`, `completion`;
- for each hole, run by `compositing`: `region`, `chains`, `sources`, `weighting`, `voting`,
  `blending`, `confidence`, `upsampling`; and then `synthesis`.

A pixel is one of the working size unless it is said to be of the full size. Shapes (H, W) count
pixels, and (h, w) count patches, which lie `flow.STRIDE` pixels apart. Colours run from 0 to 255.
"""
