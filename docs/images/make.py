"""Remakes the manual's rendered pictures: python docs/images/make.py"""

import tempfile
from collections import deque
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import outframe
from outframe import Camera, Expander, Rig
from outframe.cameras import inner_mask
from outframe.demo import drive, panel
from outframe.jobs import inpaint_file
from outframe.media import open_clip, write_video
from outframe.overlay import colour_origins
from outframe.scenes import Car, Scene, carried, mounted, spin, straight


def overview():
    _, page = next(islice(drive(), 25, None))
    widened, scored = np.vsplit(page, 2)
    size = widened.shape[1] // 2 - 8, len(widened) - 38  # less a panel's border and title
    return np.hstack([np.vstack(np.hsplit(it, 2)) for it in (widened, removal(size), scored)])


def removal(size=(432, 240)):
    route = carried(straight(1.6, start=-15.0), shake=0.3)
    scene = Scene(Camera.from_fov(*size, 70), route, cars=[Car.crossing(at=0.9, speed=7.0)])
    shots = list(scene.clip(48, rate=24))
    masks = [shot.moving for shot in shots]
    view = list(outframe.inpaint([shot.image for shot in shots], masks, grow=8))[22]
    return cv2.hconcat([panel(shots[22].image, "Before"), panel(view.image, "Removed")])


def overlays():
    route = carried(straight(6, start=-25.0), shake=0.5)
    frames = [
        shot.image
        for shot in Scene(Camera.from_fov(432, 240, 70), mounted(route, yaw=60)).clip(40, rate=25)
    ]
    font = cv2.FONT_HERSHEY_DUPLEX
    logo, line = np.zeros((2, 240, 432), np.uint8)
    cv2.putText(logo, "CH 7", (300, 52), font, 1.3, 255, 4, cv2.LINE_AA)
    cv2.putText(line, "Turn left at the next corner.", (82, 222), font, 0.6, 255, 1, cv2.LINE_AA)
    outline = cv2.dilate(line, np.ones((3, 3), np.uint8))
    for number, frame in enumerate(frames):
        layers = [(logo / 2, 255)] + [(outline, 0), (line, 255)] * (5 <= number < 35)
        for alpha, ink in layers:
            frame[:] = frame + alpha[..., None] / 255 * (ink - frame.astype(float))
    with tempfile.TemporaryDirectory() as name:
        source, output = Path(name, "in.mp4"), Path(name, "out.mp4")
        write_video(source, frames, rate=25)
        inpaint_file(source, output, subtitles=True, logos=True)
        before, after = (next(open_clip(it).frames_from(20)).rgb() for it in (source, output))
    return cv2.hconcat([panel(before, "Before"), panel(after, "--subtitles --logos")])


def reframing():
    camera = Camera.from_fov(136, 240, 38)
    frames = [shot.image for shot in Scene(camera, spin(30)).clip(75, rate=25)]
    view = list(outframe.expand(frames, camera, aspect=16 / 9, lookahead="all"))[37]
    pictures = {"9:16 pan": frames[37], "16:9": view.image, "Origin": colour_origins(view)}
    return cv2.hconcat([panel(picture, title) for title, picture in pictures.items()])


def blind_spot():
    camera = Camera.from_fov(256, 256, 170)
    hole = inner_mask(camera, 0.25)
    expander = Expander(camera, mask=hole)
    shots = Scene(camera, mounted(straight(5), yaw=90)).clip(30)
    ((shot, view),) = deque(((it, expander.step(it.image, it.timestamp)) for it in shots), 1)
    sensor = np.where(hole[..., None], np.uint8(0), shot.image)
    pictures = {"Sensor": sensor, "Filled, live": view.image, "Truth": shot.image}
    return cv2.hconcat([panel(picture, title) for title, picture in pictures.items()])


def rig():
    route, yaws = straight(), {"front": 0, "left": -80, "right": 80, "rear": 180}
    places = {
        "front": (0, 0, 1),
        "left": (-0.8, 0, 0.3),
        "right": (0.8, 0, 0.3),
        "rear": (0, 0, -1.5),
    }
    extrinsics = {name: mounted(lambda _: np.eye(4), yaw=yaw)(0) for name, yaw in yaws.items()}
    cameras = {name: Camera.from_fov(256, 144, 80 if name == "front" else 110) for name in yaws}
    for name, place in places.items():
        extrinsics[name][:3, 3] = place
    four = Rig({name: Expander(camera, by=0.4) for name, camera in cameras.items()}, extrinsics)
    alone, cars = Expander(cameras["front"], by=0.4), [Car.overtaking(route, at=0.5)]
    scenes = {
        name: Scene(camera, lambda time, name=name: route(time) @ extrinsics[name], cars=cars)
        for name, camera in cameras.items()
    }
    for time in np.arange(14) / 15:
        frames = {name: scene.shot(time).image for name, scene in scenes.items()}
        lone, view = alone.step(frames["front"], time), four.step(frames, time)["front"]
    truth = Scene(alone.camera, scenes["front"].route, cars=cars).shot(time)
    pictures = {"Alone": lone.image, "In a rig": view.image, "Truth": truth.image}
    return cv2.hconcat([panel(picture, title) for title, picture in pictures.items()])


if __name__ == "__main__":
    for make in (overview, removal, overlays, reframing, blind_spot, rig):
        file = Path(__file__).with_name(make.__name__.replace("_", "-") + ".jpg")
        cv2.imwrite(file, make()[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])
