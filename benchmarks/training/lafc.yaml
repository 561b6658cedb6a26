steps: 1500
batch: 4
rate: 1.0e-3
rate_drops: [0.75]
precision: bfloat16
size: [48, 48]
crop_from: [96, 56]
validate_every: 500
save_minutes: 0.1
validation_clips: 64
model: {width: 8, residual: true}
