"""`outframe ui`."""

import time
import webbrowser
from typing import Annotated

import typer

from outframe.common.extras import require_extra


def ui(
    port: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=65535, help="Listen on this port; 0 is any free one."),
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the app in your browser.")] = True,
) -> None:
    """Remove, widen and reframe in the browser. Nothing leaves this computer."""
    require_extra("ui", "The app needs", "fastapi", "uvicorn")
    from outframe.ui import serving

    with serving(port) as address:
        typer.echo(
            f"outframe is at {address}\nCtrl-C stops it, and deletes its copies and results."
        )
        if browser:
            webbrowser.open(address)
        while True:
            time.sleep(60)
