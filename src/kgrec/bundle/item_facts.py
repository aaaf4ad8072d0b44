"""How the content part of a bundle names and stores items' facts."""

from kgrec.kernels.arrays import Floats, Ints

from .format import Part

ATTRIBUTE = -1  # in place of a triple's relation


def attribute_key(name: str, value: str) -> str:
    return f"{name}\x1f{value}"


def entity_key(entity: str) -> str:
    """Apart from every attribute's key, because no attribute has an empty name."""
    return f"\x1f{entity}"


def trained_facts(part: Part) -> tuple[Ints, Ints, Floats]:
    """Each item's facts at training (offsets and fact rows), and each fact's IDF."""
    return part.arrays["offsets"], part.arrays["facts"], part.arrays["idf"]
