"""Starting and stopping the app."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from outframe.common.errors import OutframeError

_LOOPBACK = "127.0.0.1"


@contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Serve the app and yield its address. Leaving stops its jobs and deletes its files."""
    # Not at the top, since each job's process imports this package and needs none of them.
    import uvicorn

    from outframe.ui.guard import Guard
    from outframe.ui.library import Library
    from outframe.ui.routes import application_for

    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        scratch = tempfile.TemporaryDirectory(prefix="outframe-ui-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(scratch))
        library = stack.enter_context(closing(Library(folder)))
        config = uvicorn.Config(
            Guard(application_for(library)),
            log_level="warning",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            if not server.started:
                raise OutframeError("The app did not start. The lines above say why.")
            yield f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise OutframeError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Leave --port out, or choose another."
        ) from error
    # asyncio sets this only on sockets that it made. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
