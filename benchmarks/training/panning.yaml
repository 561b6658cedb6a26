steps: 1000
batch: 4
optimiser: muon
rate: 3.0e-3
betas: [0.9, 0.99]
rate_drops: []
warm_up: 0.02
cool_down: 0.7
linear_start: true
size: [48, 48]
window: 2
references: 0
valid_weight: 0.3
adversarial_weight: 0
validate_every: 250
validation_videos: 1
validation_clips: 8
video_length: 40
model: {channels: 16, token_width: 32, blocks: 1, hidden_channels: 2, decoder_width: 8, deform_groups: 2, flow_width: 2}
