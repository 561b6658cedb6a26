steps: 2500
batch: 4
rate: 1.5e-3
betas: [0.9, 0.99]
precision: bfloat16
scaled_start: true
size: [48, 48]
crop_from: [96, 56]
augment: true
video_length: 4
window: 2
references: 1
masks: [outer]
mask_rates: [0.2]
adversarial_weight: 0
validate_every: 500
save_minutes: 0.1
validation_clips: 32
model: {channels: 16, token_width: 32, blocks: 2, hidden_channels: 2, decoder_width: 16, deform_groups: 2, flow_width: 2}
