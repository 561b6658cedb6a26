"""`outframe expand`."""

from typing import Annotated, Any

from outframe.cli.options import AnyInput, Quiet, keywords_in, output_option, with_options
from outframe.options import AnyWidening

_OUTPUT = output_option(
    "A video (.mp4, .mov, .mkv, .webm, .mxf, .ts, .gif), a bag (.bag, .mcap, .db3), "
    "or a folder if it has no suffix. For a live INPUT: a video, a URL, or - (a pipe)."
)


@with_options(AnyWidening)
def expand(
    source: AnyInput, output: Annotated[str, _OUTPUT], *, quiet: Quiet = False, **given: Any
) -> None:
    """Widen a video's field of view from what its other frames saw."""
    from outframe.cli.running import run_on_any_source
    from outframe.jobs import expand_any

    run_on_any_source(expand_any, source, output, keywords_in(AnyWidening, given), quiet=quiet)
