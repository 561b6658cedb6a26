steps: 1200
batch: 8
optimiser: muon
rate: 1.5e-3
betas: [0.9, 0.99]
rate_drops: []
warm_up: 0.01
cool_down: 0.9
precision: bfloat16
linear_start: true
size: [48, 48]
crop_from: [160, 92]
augment: true
window: 2
valid_weight: 0.3
adversarial_weight: 0
validate_every: 1200
validation_clips: 32
save_minutes: 1
video_length: 4
references: 1
masks: [outer]
mask_rates: [0.1, 0.2]
model: {channels: 32, token_width: 32, blocks: 1, hidden_channels: 2, decoder_width: 16, deform_groups: 2, flow_width: 2}
