"""Reads N-Triples, the line-based form of RDF."""

import re
from collections.abc import Iterator
from typing import TextIO

from kgrec.files.table import Table
from kgrec.schema import limits

from . import text
from .loader import Loader
from .sources import Source

NODE = r"<([^<>\s]+)>|(_:[^\s<]*[^\s<.])"
LITERAL = r'("(?:[^"\\]|\\.)*")(?:@[\w-]+|\^\^<[^<>]*>)?'
TRIPLE = re.compile(rf"\s*(?:{NODE})\s*<([^<>\s]+)>\s*(?:{NODE}|{LITERAL})\s*\.\s*(?:#.*\s*)?")
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")
PROSE = "with a literal too long to be an entity"


def read(loader: Loader, source: Source, encoding: str) -> Table:
    table = Table(source.name, f"N-Triples, {encoding}", ["head", "relation", "tail"], may_be_untidy=False)
    with text.opened(source, encoding) as file:
        return loader.from_rows(table, _rows(loader, table, source, file))


def _rows(loader: Loader, table: Table, source: Source, file: TextIO) -> Iterator[list[int | str]]:
    """An entity keeps its whole IRI, and a literal its quotes, so that neither is taken for an item's id."""
    for number, line in text.numbered_lines(source, file):
        if found := TRIPLE.fullmatch(line):
            head, relation, tail = (ESCAPE.sub(_unescaped, part) for part in found.groups() if part)
            if tail.startswith('"') and len(tail) > limits.ID_LENGTH:
                table.skipped[PROSE] += 1
            else:
                yield [number, head, re.split("[/#]", relation.rstrip("/#"))[-1], tail]
        elif line.strip() and not line.lstrip().startswith("#"):
            cause = "this is not `<subject> <predicate> <object> .`"
            loader.bad_rows.add(table, number, None, cause, line.rstrip("\n"))


def _unescaped(found: re.Match[str]) -> str:
    character = chr(int(code, 16)) if (code := found[1] or found[2]) else found[3]
    return " " if character < " " or found[3] in {*"tbnrf"} else character
