"""Workers on a Ray cluster. It needs the `ray` extra."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Collection
from concurrent.futures import Future, wait
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError, RayTaskError

from outframe.batch.steps import Answer, Step, take
from outframe.common.errors import InputError

_PATIENCE = 10  # seconds


class RayPool:
    """Each step is a task on one core. The batch retries crashes itself, as it does locally."""

    def __init__(self, address: str, workers: int | None) -> None:
        self._most, self._ours = workers, not ray.is_initialized()
        if self._ours:
            _connect(address)
        self._take = ray.remote(num_cpus=1, max_retries=0)(take)
        self._tasks: dict[Future[Answer], Any] = {}

    def has_room(self, step: Step, running: Collection[Step]) -> bool:
        # Some tasks beyond the cores wait in Ray, which is what makes a cluster grow.
        return len(running) < (self._most or 1.25 * ray.cluster_resources().get("CPU", 0) + 1)

    def submit(self, step: Step, demand: int) -> Future[Answer]:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = int(
            step.runs_network
            and step.job.options.get("device") != "cpu"
            and any("GPU" in node for node in nodes)
        )
        # A task that asks for more than any node has would wait for ever.
        able = [node for node in nodes if "CPU" in node and node.get("GPU", 0) >= gpus]
        most = max((node.get("memory", 0) for node in able), default=step.plan.memory)
        task = self._take.options(num_gpus=gpus, memory=min(step.plan.memory, int(most)))
        answer: Future[Answer] = Future()
        self._tasks = {each: it for each, it in self._tasks.items() if not each.done()}
        self._tasks[answer] = task.remote(step, 1)
        self._tasks[answer].future().add_done_callback(lambda it: answer.set_result(_answer(it)))
        return answer

    def close(self) -> None:
        for answer, task in self._tasks.items():
            if not answer.done():
                ray.cancel(task, force=True)
        wait(self._tasks, timeout=_PATIENCE)  # so that none writes on after the state is let go
        if self._ours:
            ray.shutdown()


def _connect(address: str) -> None:
    if address == "auto":  # as Ray does, so that the checks below see the address that it takes
        address = os.environ.get("RAY_ADDRESS") or address
    if address == "local":  # to Ray, that means starting a cluster
        raise InputError(
            'The Ray address, in --ray or RAY_ADDRESS, is "local", which names no cluster. '
            "Leave --ray out, to run on this machine's cores."
        )
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        place = urlsplit(address if "//" in address else f"//{address}")
        if place.port:  # Ray would go on trying for many minutes
            socket.create_connection((place.hostname, place.port), _PATIENCE).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RayError, RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. "
            "Run this on one of its machines, with the HOST:PORT that `ray start --head` showed, "
            "or with auto."
        ) from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_term)  # Ray replaces it


def _answer(task: Future[Answer]) -> Answer:
    if (error := task.exception()) is None:
        return task.result()
    if isinstance(error, RayTaskError):  # `take` catches all but a failure to import it
        return Answer(error=f"A worker cannot run outframe: {error.cause!r}. Install it there.")
    return Answer(error=type(error).__name__, crashed=True)
