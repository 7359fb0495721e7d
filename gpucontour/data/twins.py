"""Labels that are probably one species in two spellings. Only the user can tell, so they are named and stay apart."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

_SEPARATORS = re.compile(r"[\s_\x00-\x1f\x7f-\x9f]+")
_HYBRID = "\N{MULTIPLICATION SIGN}"
# Those that start the name of an author, as in "de Noé", and those that narrow a species down.
_PARTICLES = frozenset({"auct.", "hort.", "sensu", "de", "du", "van", "von"})
_RANKS = frozenset({"subsp.", "subsp", "ssp.", "ssp", "var.", "var", "forma", "cv.", "cv", "x"})


def twin_notes(labels: Iterable[str], involving: Collection[str] | None = None) -> list[str]:
    """A line for each group that differs only by case, spacing, the hybrid sign or an added authority."""
    words = {label: _SEPARATORS.sub(" ", label.replace(_HYBRID, " x ")).split() for label in sorted(set(labels))}
    known = set(map(_key, words.values()))
    groups = defaultdict(list)
    for label, own in words.items():
        groups[next(key for key in map(_key, _without_authority(own)) if key in known)].append(label)
    return [
        f"{' and '.join(map(repr, group))} look like one species, but stay apart; if they are one, spell them alike"
        for group in groups.values()
        if len(group) > 1 and (involving is None or any(label in involving for label in group))
    ]


def _key(words: list[str]) -> str:
    """A hybrid is also written without its sign."""
    lower = [word.casefold() for word in words]
    return " ".join(word for at, word in enumerate(lower) if word != "x" or not 0 < at < len(lower) - 1).rstrip(".")


def _without_authority(words: list[str]) -> Iterator[list[str]]:
    """Each way to leave out what may be an authority after a Latin name, shortest first; last, the whole label."""
    for length in range(2, len(words)):
        epithet, rest = words[length - 1], words[length:]
        starts_author = rest[0].lstrip("(")[:1].isupper() or rest[0] in _PARTICLES
        if epithet.islower() and starts_author and not any(word in _RANKS or word[0] in "'\"\u2018" for word in rest):
            yield words[:length]
    yield words
