# outframe train rewrites a file that begins with this line.
version: 1
steps: 2
batch: 4
optimiser: adam
rate: 0.001
rate_drops: []
warm_up: 0.0
cool_down: 0.0
betas:
- 0.9
- 0.999
precision: float32
seed: 0
linear_start: false
size:
- 48
- 48
crop_from: null
augment: false
video_length: 100
window: 5
references: 3
references_from: past
masks:
- random
mask_rates:
- 0.05
- 0.1
- 0.2
teacher: dis
valid_weight: 1.0
adversarial_weight: 0.0
discriminator_width: 32
flow_weight: 1.0
smoothness_weight: 1.0
warp_weight: 0.01
edge_weight: 1.0
validate_every: 5000
validation_videos: 8
validation_clips: 1
save_minutes: 10.0
model:
  width: 2
  single: false
  edge_head: true
  residual: false
  flow_source: dis
