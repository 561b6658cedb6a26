"""The FGT pipeline: estimate flow, complete it, propagate along it, and synthesise the rest."""
