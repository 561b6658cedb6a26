"""Finding subtitles and logos, and learning how each is blended in. docs/overlays.md tells how."""

from outframe.overlays.findings import Finding
from outframe.overlays.search import find_overlays

__all__ = ["Finding", "find_overlays"]
