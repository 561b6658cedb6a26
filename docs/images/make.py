"""Remakes the manual's rendered pictures: python docs/images/make.py"""

from collections import deque
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import outframe
from outframe import Camera, Expander
from outframe.cameras import inner_mask
from outframe.demo import drive, panel
from outframe.overlay import colour_origins
from outframe.scenes import Car, Scene, carried, mounted, spin, straight


def demo():
    _, page = next(islice(drive(), 25, None))
    return page


def removal():
    route = carried(straight(1.6, start=-15.0), shake=0.3)
    scene = Scene(Camera.from_fov(432, 240, 70), route, cars=[Car.crossing(at=0.9, speed=7.0)])
    shots = list(scene.clip(48, rate=24))
    masks = [shot.moving for shot in shots]
    view = list(outframe.inpaint([shot.image for shot in shots], masks, grow=8))[22]
    return cv2.hconcat([panel(shots[22].image, "Before"), panel(view.image, "Removed")])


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


if __name__ == "__main__":
    for make in (demo, removal, reframing, blind_spot):
        file = Path(__file__).with_name(make.__name__.replace("_", "-") + ".jpg")
        cv2.imwrite(file, make()[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])
