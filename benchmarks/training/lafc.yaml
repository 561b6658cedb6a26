steps: 3500
batch: 8
optimiser: muon
rate: 1.0e-3
betas: [0.9, 0.99]
rate_drops: []
warm_up: 0.01
cool_down: 0.8
precision: bfloat16
linear_start: true
size: [48, 48]
crop_from: [160, 92]
augment: true
validate_every: 500
validation_clips: 64
save_minutes: 1
model: {width: 12}
