"""Files in and out. An address names something that a tab holds, and never a path on the disk."""

from pathlib import Path
from typing import Literal

import cv2
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from outframe.common.errors import InputError, OutframeError
from outframe.ui.brush import painted
from outframe.ui.pictures import jpeg, mask_overlay, picture_toward
from outframe.ui.state import AppStates
from outframe.ui.storage import File, Folder
from outframe.ui.tasks import sentence

_PRIVATE = {"Cache-Control": "no-store"}  # or footage would outlive the app in the browser's cache
_BYTES = "application/octet-stream"


def add_routes(application: FastAPI, states: AppStates) -> None:
    application.mount("/viewer", StaticFiles(directory=Path(__file__).with_name("static")))

    @application.exception_handler(OutframeError)
    @application.exception_handler(Exception)
    def refuse(_: Request, fault: Exception) -> Response:
        status = 400 if isinstance(fault, OutframeError) else 500
        return PlainTextResponse(sentence(fault, states.root), status)

    @application.put("/tabs/{key}/{kind}")
    async def upload(
        key: str, kind: Literal["video", "calibration"], name: str, request: Request
    ) -> None:
        file = File(Folder(states.root), name)
        await _save(request, file)
        if kind == "video":
            await run_in_threadpool(states[key].open, file)
        else:
            states[key].calibration = file

    @application.get("/tabs/{key}/frames/{folder}/{layer}/{number}")
    def frame(key: str, folder: str, layer: str, number: int) -> Response:
        state = states[key]
        footage, outcomes = state.footage, [*state.previews.values(), *state.results.values()]
        outcome = next((each for each in outcomes if each.folder.path.name == folder), None)
        if outcome and number in outcome.frames:
            reached, image = (outcome.origins if layer == "origins" else outcome.picture)(number)
        elif footage and footage.file.folder.path.name == folder and number >= 0:
            reached, image = picture_toward(footage.video, number)
        else:
            return _gone()
        headers = _PRIVATE | {"Frame": str(reached)}
        return Response(jpeg(image), media_type="image/jpeg", headers=headers)

    @application.get("/tabs/{key}/overlay/{version}")
    def overlay(key: str, frame: int | None = None) -> Response:
        state = states[key]
        if not state.footage:
            return _gone()
        clicks = [click for click in state.clicks if click.frame == frame]
        picture = mask_overlay(state.footage.video, state.strokes, clicks)
        return Response(picture, media_type="image/png", headers=_PRIVATE)

    @application.get("/tabs/{key}/files/{kind}")
    def download(key: str, kind: str) -> Response:
        state = states[key]
        if kind == "mask" and state.footage:
            mask = painted(state.strokes, state.footage.video.display_size)
            return Response(cv2.imencode(".png", mask)[1].data, 200, _PRIVATE, "image/png")
        files: dict[str, File | None] = {
            "video": state.footage.file if state.footage else None,
            "calibration": state.calibration,
            **{
                str(mode): File(it.folder, it.edit.output_name)
                for mode, it in state.results.items()
            },
        }
        if not (file := files.get(kind)):
            return _gone()
        return FileResponse(file.path, 200, _PRIVATE, _BYTES, filename=file.name)


async def _save(request: Request, file: File) -> None:
    try:
        with file.path.open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
    except ClientDisconnect as error:
        raise InputError(f"{file.name} did not arrive whole. Open it again.") from error
    except OSError as error:
        raise InputError(
            f"Cannot keep a copy of {file.name}: {error.strerror}. Free some space, or start "
            "outframe ui with TMPDIR set to a folder on a larger disk."
        ) from error


def _gone() -> Response:
    return PlainTextResponse("That is no longer here. Reload the page.", 404)
