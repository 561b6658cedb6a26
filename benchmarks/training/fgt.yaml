steps: 2500
rate_drops: [0.8]
batch: 4
rate: 1.5e-3
precision: float32
scaled_start: true
size: [48, 48]
crop_from: [96, 56]
augment: true
window: 2
masks: [outer]
mask_rates: [0.2]
adversarial_weight: 0
validate_every: 500
save_minutes: 0.1
validation_clips: 32
model: {channels: 16, token_width: 32, flow_token_width: 8, pairs: 1, hidden_channels: 2}
