steps: 2400
batch: 2
rate: 2.0e-3
precision: float32
scaled_start: true
size: [48, 48]
crop_from: [96, 56]
adversarial_weight: 0
validate_every: 300
save_minutes: 0.1
validation_clips: 32
model: {channels: 16, token_width: 32, flow_token_width: 8, pairs: 1, hidden_channels: 2}
