"""Recall by geometry: track the camera, and draw what left the view where it now lies.

`streams` runs these steps on each frame, on the small `grid` and with the lens as `rays`:

1. `tracking` finds the relative pose, by the fit in `egomotion`.
2. `mapping` updates the `depth_map`, through `depth_filter` and `object_motion`.
   `ground` holds a plain road, and `depth_edges` sharpens what is about to leave the view.
   `odometry` runs these two over a stream, and learns an unknown lens by `autocalibration`.
   `measured_depth` takes in a sensor's depth, and `dead_reckoning` keeps the pose and the scale.
3. `keyframes` keeps other frames, and `splatting` draws them into the present view.
   `neighbours` draws those of a rig's other cameras, and `rig_scale` finds scale from them.
4. `blending` makes one picture of them, `confidence` rates it, and `upsampling` restores detail.
   `shading` and `intrusions` read the edge of the seen part. `ranging` gives the view a depth.

All tuning constants, and the units used throughout, are in `parameters`.
"""
