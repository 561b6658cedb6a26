"""The server's addresses. One names something that the app holds, and never a path on the disk."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import PositiveInt, ValidationError
from starlette.background import BackgroundTasks
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from outframe.common.errors import InputError, OutframeError
from outframe.common.parallel import submit
from outframe.media.scrubbing import thumbnail
from outframe.media.stills import write_pixels
from outframe.ui.actions import ACTIONS
from outframe.ui.attaching import Attachment, attach
from outframe.ui.library import Library
from outframe.ui.messages import sentence
from outframe.ui.pictures import frame_toward, jpeg, scrubber
from outframe.ui.project import Project
from outframe.ui.results import Rendering
from outframe.ui.storage import File, Folder
from outframe.ui.view_model import CONSTANTS, summary_of, view_of

_STATIC = Path(__file__).with_name("static")

router = APIRouter()


def application_for(library: Library) -> FastAPI:
    application = FastAPI(openapi_url=None)
    application.state.library = library
    application.include_router(router)
    application.mount("/static", StaticFiles(directory=_STATIC))

    @application.exception_handler(HTTPException)
    def explain(_: Request, fault: HTTPException) -> Response:
        return PlainTextResponse(fault.detail, fault.status_code)

    @application.exception_handler(OutframeError)
    @application.exception_handler(Exception)
    def refuse(_: Request, fault: Exception) -> Response:
        status = 400 if isinstance(fault, OutframeError) else 500
        return PlainTextResponse(sentence(fault, library.root), status)

    return application


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


TheLibrary = Annotated[Library, Depends(_library)]
Key = Annotated[str, InPath(min_length=32)]  # a browser's secret


async def _project(id: str, library: TheLibrary) -> Project:
    if project := library.find(id):
        return project
    raise _gone()


TheProject = Annotated[Project, Depends(_project)]


async def _rendering(rendering_id: str, project: TheProject) -> Rendering:
    if rendering := next((it for it in project.renderings if it.id == rendering_id), None):
        return rendering
    raise _gone()


TheRendering = Annotated[Rendering, Depends(_rendering)]


@router.get("/")
def page() -> Response:
    return FileResponse(_STATIC / "index.html")


@router.get("/libraries/{key}")
def state(key: Key, library: TheLibrary, project: str = "") -> Response:
    """A browser's videos, and all of the one that its page shows."""
    view, projects = None, [summary_of(it) for it in library.projects_of(key)]
    if shown := library.find(project):
        with shown.lock:
            view = view_of(shown)
    return JSONResponse({"run": library.run, "projects": projects, "project": view, **CONSTANTS})


@router.put("/libraries/{key}/video")
async def open_video(key: Key, name: str, request: Request, library: TheLibrary) -> str:
    file = await _received(request, File(Folder(library.root), name))
    try:
        return (await run_in_threadpool(library.open, key, file)).id
    except OutframeError:
        file.folder.delete()
        raise


@router.post("/libraries/{key}/example")
def open_example(key: Key, library: TheLibrary) -> str:
    return library.open_example(key).id


@router.delete("/projects/{id}")
def close_project(project: TheProject, library: TheLibrary) -> None:
    library.discard(project)


@router.post("/projects/{id}/actions/{name}")
def act(
    project: TheProject, name: str, arguments: Annotated[dict[str, Any], Body()], request: str
) -> None:
    """A page sends a `request` again if its connection drops, so each is done only once."""
    if name not in ACTIONS:
        raise _gone()
    with project.lock:
        if request != project.last_request:
            try:
                ACTIONS[name](project, **arguments)
            except ValidationError as error:
                raise InputError(f"{error.errors()[0]['msg']}.") from error
            project.last_request = request
            project.replan()


@router.put("/projects/{id}/files/{kind}")
async def upload(
    project: TheProject, kind: Attachment, name: str, request: Request, frame: int = 0
) -> None:
    def take(file: File) -> None:
        with project.lock:
            attach(project, kind, file, frame)
            project.replan()

    await run_in_threadpool(take, await _received(request, File(project.new_folder(), name)))


@router.get("/projects/{id}/frames/{number}")
def source_frame(
    project: TheProject,
    number: int,
    shrink: PositiveInt = 1,
    patient: bool = False,
    outlines: str | None = None,
) -> Response:
    """With `outlines`, the selection comes in the same reply, so that the two always agree."""
    project.check_frame(number)
    reached, frame = frame_toward(project.video, number, patient=patient)
    picture = submit(lambda: jpeg(thumbnail(frame, shrink)))
    drawn = project.outliner.outlines(reached, frame, project.chosen) if outlines else {}
    return _frame_reply(reached, picture(), drawn)


@router.get("/projects/{id}/renderings/{rendering_id}/frames/{number}")
def rendered_frame(
    rendering: TheRendering,
    number: int,
    shrink: PositiveInt = 1,
    patient: bool = False,
    layer: Literal["picture", "origins"] = "picture",
) -> Response:
    if number not in rendering.frames:
        raise _gone()
    reached, frame = rendering.frame(number, patient=patient)
    image = thumbnail(frame, shrink)
    if layer == "origins":
        image = rendering.with_origins(reached, image)
    return _frame_reply(reached, jpeg(image), {})


@router.get("/projects/{id}/renderings/{rendering_id}/comparison")
def comparison(rendering: TheRendering, frame: int) -> dict[str, float]:
    selection = rendering.edit.selection
    number, wipe = rendering.best_comparison(
        [frame, *(selection.key_frames() if selection else ())]
    )
    return {"frame": number, "wipe": wipe}


@router.get("/projects/{id}/renderings/{rendering_id}/output")
def output(rendering: TheRendering) -> Response:
    if not rendering.report:
        raise _gone()
    return _download(rendering.output)


@router.get("/projects/{id}/inputs")
def command_input(project: TheProject, name: str, rendering: str = "") -> Response:
    """A file that a rendering's command reads, or else the command of the present edit."""
    made = next((it for it in project.renderings if it.id == rendering), None)
    if not (edit := made.edit if made else project.plan.edit):
        raise _gone()
    if file := next((it for it in (edit.source, *edit.files) if it.name == name), None):
        return _download(file)
    masks = edit.mask_names(made.output.name if made else project.output_name(edit))
    option = next((option for option, each in masks.items() if each == name), None)
    if not (option and edit.selection and edit.selection.is_finished):
        raise _gone()
    file = File(project.new_folder(), name)
    edit.selection.save(option, file.path, None, range(project.video.frame_count))
    return _download(file)


@router.get("/projects/{id}/stills/{number}")
def still(project: TheProject, number: int, rendering: str = "") -> Response:
    """A frame of the source or of a result without loss, to paint a clean plate on."""
    project.check_frame(number)
    made = next((it.video for it in project.renderings if it.id == rendering), None)
    video = made or project.video
    file = File(project.new_folder(), f"{video.path.stem}-frame-{number}.png")
    write_pixels(file.path, scrubber(video).frame(number).crop())
    return _download(file)


def _gone() -> HTTPException:
    return HTTPException(404, "That is no longer here.")


def _frame_reply(number: int, picture: bytes, outlines: dict[str, Any]) -> Response:
    """A JPEG, followed by JSON."""
    body = picture + json.dumps(outlines, separators=(",", ":")).encode()
    return Response(body, headers={"Frame": str(number), "Picture-Length": str(len(picture))})


def _download(file: File) -> Response:
    kept = BackgroundTasks()
    kept.add_task(lambda: file)  # until it is sent, since nothing else may refer to it
    return FileResponse(
        file.path, media_type="application/octet-stream", filename=file.name, background=kept
    )


async def _received(request: Request, file: File) -> File:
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
    return file
