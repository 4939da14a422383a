"""The default recommender: a learned blend of trajectory, collaborative and content signals."""

from langedu_plugins.recommenders.hybrid.recommender import Hybrid

__all__ = ["Hybrid"]
