"""Which impurity a tree's splits were chosen to lower."""


def uses_entropy(algorithm: object, criterion: object) -> bool:
    """Entropy is the default of ID3 and C4.5, and Gini that of CART. None is not stated."""
    if criterion is not None:
        return criterion == "entropy"
    return algorithm in ("id3", "c4.5")
