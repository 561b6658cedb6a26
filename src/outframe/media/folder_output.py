"""Writing a folder of frames."""

import logging
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np

from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.layout import Layout
from outframe.media.sequence import Sequence
from outframe.media.staging import frame_stem, link_files
from outframe.media.stills import kind_of, write_still

log = logging.getLogger(__name__)


class FolderOutput:
    """An open folder. Paint the planes of `blank()`, then `save` it."""

    def __init__(
        self,
        folder: Path,
        clip: Clip,
        source: Layout,
        margins: tuple[int, int, int, int],
        *,
        layer: bool,
        start: int = 0,
    ) -> None:
        left, top, right, bottom = margins
        self._paths = (folder / name for name in frame_names(clip)[start:])
        self._folder = folder
        self._size = clip.size[0] + left + right, clip.size[1] + top + bottom
        self._layout = Layout(
            "grey" if source.model == "grey" and not source.alpha else "rgb",
            bits=8 * source.sample_type.itemsize,
            floating=source.floating,
            alpha=source.alpha,
        )

    def blank(self) -> Frame:
        shape, layout = self._size[::-1], self._layout
        self._next = Frame(tuple(np.empty(shape, layout.sample_type) for _ in layout.steps), layout)
        return self._next

    def save(self, time: Fraction, duration: Fraction) -> None:
        write_still(next(self._paths), self._next)

    def append(self, pieces: Iterable[Path]) -> None:
        """Take over the frames in other folders, instead of painting any."""
        link_files(pieces, self._folder)


def warn_of_pictures(path: Path, clip: Clip, *, to_folder: bool, layer: bool) -> None:
    """Log what the output at `path` does not keep of a clip's pictures."""
    if to_folder and isinstance(clip, Sequence) and frame_names(clip)[0] != clip.files[0].name:
        log.info("%s takes the frames of %s as PNG, which loses nothing.", path, clip.path)


def frame_stems(clip: Clip) -> list[str]:
    """What the frames of `clip` are called in an output folder: a sequence keeps its names."""
    if isinstance(clip, Sequence):
        return [file.stem for file in clip.files]
    return [frame_stem(index) for index in range(clip.frame_count)]


def frame_names(clip: Clip) -> list[str]:
    """`frame_stems` with the suffix of a lossless format: the clip's own, where it is one."""
    if isinstance(clip, Sequence) and kind_of(clip.files[0]) in (".png", ".tif", ".exr"):
        return [file.name for file in clip.files]
    return [stem + (".exr" if clip.layout.floating else ".png") for stem in frame_stems(clip)]
