"""Outputs' texts as numbers: how alike they are in their words, and how long."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]

_ENDS = 1000
"""So many characters are read from each end of a text."""
_VOCABULARY = 3000
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
"""In scripts that put no spaces between words, each character counts as one."""


def words_of(text: str) -> set[str]:
    if len(text) > 2 * _ENDS:
        text = f"{text[:_ENDS]} {text[-_ENDS:]}"
    return set(_WORD.findall(text.lower()))


def likeness(texts: Sequence[set[str]]) -> Floats:
    """The cosine between each two texts, in which rare words count for more."""
    counts = Counter(word for words in texts for word in words)
    shared = sorted((word for word in counts if counts[word] > 1), key=lambda word: (-counts[word], word))
    columns = {word: column for column, word in enumerate(shared[:_VOCABULARY])}
    weights = dict(zip(counts, np.log((len(texts) + 1) / np.array([*counts.values()])).tolist(), strict=True))
    vectors = np.zeros((len(texts), len(columns)), np.float32)
    for vector, words in zip(vectors, texts, strict=True):
        kept, norm = words & columns.keys(), np.linalg.norm([weights[word] for word in words])
        vector[[columns[word] for word in kept]] = [weights[word] / norm for word in kept]
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, 1)
    return cosines


def sameness(names: ArrayLike) -> Floats:
    _, codes = np.unique(names, return_inverse=True)
    return np.equal.outer(codes, codes).astype(np.float32)


def overlap(words: set[str], other: set[str]) -> float:
    return len(words & other) / max(1, len(words))


def standard_ranks(values: ArrayLike, classes: Floats) -> Floats:
    """Each value's rank within its class, with mean 0 and variance up to 1, so that no unit or outlier matters."""
    rounded = np.round(np.asarray(values, float), 4)
    ranks = np.zeros(len(rounded), np.float32)
    for members in (classes == each for each in set(classes.tolist())):
        ordered = np.sort(rounded[members])
        places = np.searchsorted(ordered, rounded[members]) + np.searchsorted(ordered, rounded[members], "right")
        ranks[members] = (places / len(ordered) - 1) * np.sqrt(3)
    return ranks


def predicted_from_others(values: Floats, alike: Floats, noise: float) -> Floats:
    """What ridge regression makes of each value when it is left out."""
    inverse = np.linalg.inv(alike + 1 + noise * np.eye(len(values)))
    predicted: Floats = values - inverse @ values / np.diag(inverse)
    return predicted
