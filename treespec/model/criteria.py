"""Which impurity a tree's splits were chosen to lower."""

PROBABILITY_METRICS = ("brier", "log_loss", "auc")


def uses_entropy(algorithm: object, criterion: object, metric: object) -> bool:
    """Entropy is the default of ID3 and C4.5, and of CART where its metric judges probabilities.
    Otherwise it is Gini. None is not stated."""
    if criterion is not None:
        return criterion == "entropy"
    return algorithm in ("id3", "c4.5") or metric in PROBABILITY_METRICS
