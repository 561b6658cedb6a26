"""`outframe perceive`."""

from typing import Annotated, Any

from outframe.cli.options import AnyInput, Quiet, keywords_in, output_option, with_options
from outframe.options.records import Perception

_OUTPUT = output_option(
    "A video, a bag (.bag, .mcap, .db3), or a folder if it has no suffix. "
    "For a live INPUT: a video, a URL, or - (a pipe)."
)


@with_options(Perception)
def perceive(
    source: AnyInput, output: Annotated[str, _OUTPUT], *, quiet: Quiet = False, **given: Any
) -> None:
    """Widen a video, and detect or segment in the wider picture."""
    from outframe.cli.running import run_on_any_source
    from outframe.perception import perceive_any

    run_on_any_source(perceive_any, source, output, keywords_in(Perception, given), quiet=quiet)
