"""What a tree was grown and pruned for."""

from collections.abc import Mapping

PROBABILITY_METRICS = ("brier", "log_loss", "auc")


def is_for_probabilities(training: Mapping[str, object]) -> bool:
    """Whether a tree with this ``training`` has splits that are meant to change no label."""
    return training.get("metric") in PROBABILITY_METRICS


def uses_entropy(algorithm: object, criterion: object, metric: object) -> bool:
    """Whether splits are chosen by entropy, and not by Gini. An argument is None if not given.

    Entropy is the default for ID3 and C4.5, and for CART with a metric that scores probabilities.
    """
    if criterion is not None:
        return criterion == "entropy"
    return algorithm in ("id3", "c4.5") or metric in PROBABILITY_METRICS
