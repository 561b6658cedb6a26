#!/bin/sh
# How the files in this folder were made. Run it here, with commit 49ff5a4 as `outframe` and
# `python -c "import outframe"`. They stand for what users have stored: do not make them again.
set -e
python - <<'END'
from pathlib import Path
import cv2, numpy as np
for video in range(2):
    noise = np.random.default_rng(video).uniform(0, 255, (3, 5, 3))
    clouds = cv2.resize(noise, (84, 48)).astype(np.uint8) // 32 * 32
    Path(f"clips/{video}").mkdir(parents=True)
    for index in range(10):
        picture = clouds[:, 2 * index : 2 * index + 64]
        cv2.imwrite(f"clips/{video}/{index}.png", picture, [cv2.IMWRITE_PNG_COMPRESSION, 9])
END

outframe train lafc --data clips -o run --steps 2 --device cpu --set 'size=[48,48]' \
    --set model.width=2 --set rate=1e-3 --set 'rate_drops=[]' --set validation_clips=1
outframe train lafc --data clips -o further --steps 3 --device cpu --config run/lafc.yaml
mv further/lafc.safetensors lafc-after-3-steps.safetensors
rm -r further run/logs  # the logs hold the machine's name

outframe train flowlens-s --data clips -o other --steps 2 --device cpu --set 'size=[48,48]' \
    --set window=3 --set references=1 --set rate=1e-2 --set discriminator_width=1 \
    --set 'model={channels: 8, token_width: 4, blocks: 1, hidden_channels: 2, decoder_width: 4}' \
    --set 'model={deform_groups: 2, flow_width: 2}'
mv other/flowlens-s.safetensors .
rm -r other

python - <<'END'
import numpy as np, torch
from outframe.networks import FlowLens
frames = torch.arange(2 * 3 * 48 * 48).div(7).sin().view(1, 2, 3, 48, 48)
with torch.no_grad():
    np.save("flowlens-s.output.npy", FlowLens.load("flowlens-s.safetensors")(frames, 2)[0][..., ::4, ::4].numpy())
END

outframe dataset clips -o dataset --side outer --fov 90 --size 48x16
outframe batch jobs.csv --workers 1  # jobs.csv is typed; this shows that 49ff5a4 takes it
rm -r out
