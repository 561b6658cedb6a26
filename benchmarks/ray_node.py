"""A Ray cluster of one node on loopback, which contacts no other host. For tests and benchmarks.

`ray_node` starts it in a process of its own, which prints the address and runs until its standard
input closes.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def ray_node(cores):
    """Yield a new cluster's address, and the id of the process that its workers descend from."""
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # On any system this keeps Ray to loopback. Without it, whoever starts or joins a cluster
        # opens a socket towards a public address, to learn the machine's own.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),  # or Ray would save one in the home folder
    }
    command = [sys.executable, __file__, str(cores)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with patch.dict(os.environ, environment):
        _check_loopback()
        with subprocess.Popen(command, text=True, **pipes) as node:
            if not (address := node.stdout.readline().strip()):
                raise RuntimeError("Ray did not start.")
            yield address, node.pid


def _check_loopback():
    from ray._private import ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError("Ray was imported before `ray_node` could keep it to loopback.")


def main():
    _check_loopback()
    import ray
    from ray._private.node import Node

    # Even with no dashboard and no usage statistics, this server asks three clouds' metadata
    # services where it is. Tasks do not need it, and Ray has no option to leave it out.
    assert Node.start_api_server
    Node.start_api_server = lambda *_, **__: None
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        context = ray.init(
            "local",
            num_cpus=int(sys.argv[1]),
            num_gpus=0,
            resources={"TPU": 0},  # finding one would ask a metadata service too
            object_store_memory=100_000_000,
            include_dashboard=False,
            logging_level="error",
            log_to_driver=False,
            _temp_dir=folder,
        )
        print(context.address_info["gcs_address"], flush=True)
        sys.stdin.read()
        ray.shutdown()


if __name__ == "__main__":
    main()
