"""How the content part of a bundle names and stores items' facts."""

import re

from kgrec.kernels.arrays import Floats, Ints

from .format import Part

ATTRIBUTE = -1  # in place of a triple's relation; a title's word has it too
# Two letters or more, or one character of a script that puts no spaces between its words.
WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_\u3040-\u30ff\u4e00-\u9fff]{2,}")
MOST_WORDS = 30


def attribute_key(name: str, value: str) -> str:
    return f"{name}\x1f{value}"


def entity_key(entity: str) -> str:
    """Apart from every attribute's key, because no attribute has an empty name."""
    return f"\x1f{entity}"


def word_keys(title: str | None) -> list[str]:
    """Return a key for each distinct word. No attribute's name holds a control character, as these do."""
    return [f"\x1e{word}" for word in dict.fromkeys(WORD.findall((title or "").casefold()))][:MOST_WORDS]


def trained_facts(part: Part) -> tuple[Ints, Ints, Floats]:
    """Each item's facts at training (offsets and fact rows), and each fact's IDF."""
    return part.arrays["offsets"], part.arrays["facts"], part.arrays["idf"]
