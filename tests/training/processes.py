"""What a process that a test starts runs."""

import os

import torch

from outframe.cli import main


def run_command(words, environment):
    os.environ.update(environment)
    torch.set_num_threads(1)
    main(words)
