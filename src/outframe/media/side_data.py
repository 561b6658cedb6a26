"""What FFmpeg keeps beside a frame's samples or a packet's bytes."""

import threading
from fractions import Fraction
from functools import lru_cache
from typing import Any

import av
from av.filter import Graph
from av.packet import PacketSideData, packet_sidedata_type_from_literal


def side_data_of(frame: av.VideoFrame) -> dict[str, bytes]:
    """By PyAV's names of the types. An ICC profile may be given as empty.

    Use this, never `frame.side_data`. With that, PyAV 18 frees twice any dictionary that an entry
    has. Of FFmpeg's decoders only PNG's makes one, for the name of the ICC profile.
    """
    found, may_be_png = {}, not frame.format.name.startswith("yuv")
    if may_be_png and filtered(frame, "sidedata", "select:ICC_PROFILE"):
        found["ICC_PROFILE"] = b""
        frame = filtered(frame, "sidedata", "delete:ICC_PROFILE") or frame
    return found | {kind.name: bytes(entry) for kind, entry in frame.side_data.items()}


def filtered(frame: av.VideoFrame, name: str, arguments: str) -> av.VideoFrame | None:
    """What an FFmpeg filter that keeps no state makes of a frame, if it lets it through."""
    form = frame.width, frame.height, frame.format.name
    graph = _graph(name, arguments, *form, threading.get_ident())
    graph.vpush(frame)
    try:
        return graph.vpull()
    except BlockingIOError:
        return None


@lru_cache(maxsize=32)  # only the garbage collector frees a graph, so none is made for each frame
def _graph(name: str, arguments: str, width: int, height: int, form: str, thread: int) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=width, height=height, format=av.VideoFormat(form), time_base=Fraction(1)
    )
    return graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink"))


def attach(packet: "av.Packet[Any]", kind: "av.packet.PktSideDataT", data: bytes) -> None:
    side_data = PacketSideData(packet_sidedata_type_from_literal(kind), len(data))  # type: ignore[call-arg]
    side_data.update(data)
    packet.set_sidedata(side_data, move=True)
