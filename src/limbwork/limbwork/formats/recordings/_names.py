"""Channel names: subjects' prefixes, strays, and spellings that differ only in looks."""

import collections
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence

from limbwork._core import PathLike
from limbwork.errors import FileError, listed, option, unknown_name
from limbwork.formats._complaints import warn_in

_STRAY = re.compile(r"|\*\d+")
_EXTRAS = re.compile(r"^[^:]*:_?|_rad(ians)?$")
_STATE_PATH = re.compile(r"/.*/([^/]+)/value")


def choose_markers(
    path: PathLike, names: Sequence[str], subject: str | None, expected: Sequence[str]
) -> dict[int, str]:
    """The markers to keep, by index, and their names without the subject's prefix.

    Of several subjects, the only one who wears any ``expected`` marker needs no choosing.
    """
    wanted = set(expected)
    if not subject and any(":" in name and name in wanted for name in names):
        return dict(enumerate(names))
    split = {i: name.rpartition(":")[::2] for i, name in enumerate(names)}
    split = {i: (who.strip(), name.strip()) for i, (who, name) in split.items()}
    split = {i: each for i, each in split.items() if not _STRAY.fullmatch(each[1])}
    subjects = list(dict.fromkeys(who for who, _ in split.values() if who))
    several = f"this holds several subjects ({listed(subjects, 12)}); "
    several += f"choose one with {option('subject')}"
    if not subject and len(subjects) > 1 and wanted:
        looks = set(map(_looks, wanted))
        wearers = {who for who, name in split.values() if _looks(name) in looks}
        if len(wearers) > 1:
            raise FileError(path, several)
        subject = next(iter(wearers), None)
    if subject and subjects:
        chosen = respell([subject.rstrip(":")], subjects)[0]
        if chosen not in subjects:
            raise FileError(path, unknown_name("subject", subject, subjects))
        return {i: name for i, (who, name) in split.items() if who == chosen}
    if len(subjects) > 1:
        warn_in(path, "several-subjects", several, subjects=subjects)
        return {i: names[i] for i in split}
    return {i: name for i, (_, name) in split.items()}


def respell(names: Sequence[str], expected: Iterable[str]) -> list[str]:
    """Give ``names`` the ``expected`` spelling, where only case, accents or spacing differ.

    OpenSim's state paths (``/jointset/knee/knee_angle/value``) count as their coordinate.
    Nothing is renamed where two names could be meant.
    """
    wanted = set(expected)
    if not (absent := wanted.difference(names)):
        return list(names)
    spellings = collections.defaultdict(list)
    for name in absent:
        spellings[_looks(name)].append(name)
    keys = [None if name in wanted else _key(name, spellings) for name in names]
    uses = collections.Counter(keys)
    return [
        spellings[key][0] if key and uses[key] == 1 == len(spellings[key]) else name
        for name, key in zip(names, keys, strict=True)
    ]


def _key(name: str, known: Container[str]) -> str:
    """How a name looks; failing that, how it does without a subject's prefix or a ``_rad``."""
    looks = _looks(name)
    return looks if looks in known else _EXTRAS.sub("", looks)


def _looks(name: str) -> str:
    if found := _STATE_PATH.fullmatch(name):
        name = found[1]
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    return "_".join(plain.replace("_", " ").split())
