"""Scoring filled video against the truth. docs/evaluation.md has examples."""

from outframe.evaluation.metrics import psnr, ssim
from outframe.evaluation.objects import Objects
from outframe.evaluation.results import Results
from outframe.evaluation.run import evaluate
from outframe.evaluation.scoring import Evaluation
from outframe.evaluation.semantics import Semantics
from outframe.evaluation.trials import Trial

__all__ = ["Evaluation", "Objects", "Results", "Semantics", "Trial", "evaluate", "psnr", "ssim"]
