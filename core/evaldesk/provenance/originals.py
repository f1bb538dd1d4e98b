"""The tracked files of which private ones may be copies, as `a.js.orig` and `dist/a.js` are of `a.js`."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from secrets import token_hex

from evaldesk.files.git import git
from evaldesk.files.repositories import top_of

_MAX_BYTES = 1 << 20
_MAX_NAMESAKES = 5


def original_texts(folder: Path, names: Collection[str]) -> dict[str, list[str]]:
    """By name, the texts of its namesakes as git has them. No baseline counts, since it may hold an earlier leak."""
    if not names or not (top := top_of(folder)):
        return {}
    blobs = defaultdict[str, list[str]](list)
    for entry in (git(top, "ls-files", "-z", "--stage", "--", ":!*baseline.*") or "").split("\0")[:-1]:
        blobs[entry.partition("\t")[2].rpartition("/")[2]].append(entry.split()[1])
    found = {name: [blob for each in _stems(name) for blob in blobs.get(each, ())][:_MAX_NAMESAKES] for name in names}
    texts = _texts(top, {blob for each in found.values() for blob in each})
    return {name: [texts[blob] for blob in each if blob in texts] for name, each in found.items() if each}


def _stems(name: str) -> list[str]:
    """Its own name, and that without each ending."""
    base = Path(name).name
    return [base[: end.start()] for end in re.finditer(r"\W|$", base)][::-1]


def _texts(top: Path, blobs: Collection[str]) -> dict[str, str]:
    if not blobs:
        return {}
    sizes = map(str.split, (git(top, "cat-file", "--batch-check", stdin="\n".join(blobs)) or "").splitlines())
    small = [each[0] for each in sizes if each[1] == "blob" and int(each[2]) <= _MAX_BYTES]
    mark = token_hex(16)
    printed = git(top, "cat-file", f"--batch={mark}%(objectname)", stdin="\n".join(small)) or ""
    return {blob: text for blob, _, text in (each.partition("\n") for each in printed.split(mark)[1:])}
