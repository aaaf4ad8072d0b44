"""Reads XML, such as a product feed in RSS or Atom: each of its repeated elements is a row."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.column_names import ITEM_LIST, normal
from kgrec.files.table import Table
from kgrec.files.workspace import LINE_BYTES

from .json_records import rows_of, too_deep
from .loader import Loader, check_width
from .sources import Source

RECORDS = {"item", "entry", "product", "offer", "shopitem", "order", "event", "record", "row"}
BLOCK_BYTES = 2**18

type Path = tuple[str, ...]  # the names of an element's ancestors, and its own


def read(loader: Loader, source: Source) -> Table:
    if source.path.stat().st_size > limits.WORKBOOK_BYTES:
        raise TooLarge(f"{source.name} is larger than the limit of {limits.WORKBOOK_BYTES >> 30} GB for XML.")
    outline = _Outline(source, loader.options.encoding)
    table = Table(source.name, "XML", [])
    return loader.from_rows(table, rows_of(loader, table, _Records(outline).read()))


def _parse(source: Source, parser: expat.XMLParserType) -> Iterator[None]:
    """Feed the file to a parser, and pause after each block."""

    def refuse_entities(*_: object) -> None:
        raise InvalidInput(f"{source.name} declares XML entities, which kgrec does not expand.")

    parser.EntityDeclHandler, parser.buffer_text, parser.specified_attributes = refuse_entities, True, True
    try:
        with source.path.open("rb") as file:
            first = file.read(BLOCK_BYTES)
            # Templates often leave an empty line above the declaration.
            block = first.lstrip() if first.lstrip().startswith(b"<?xml") else first
            while block:
                parser.Parse(block)
                if file.tell() - parser.CurrentByteIndex > LINE_BYTES:  # one endless tag or comment
                    raise _too_long(source, parser.CurrentLineNumber)
                yield
                block = file.read(BLOCK_BYTES)
        parser.Parse(b"", True)
        yield
    except expat.ExpatError as error:
        cause = "it is cut short" if not block else expat.ErrorString(error.code)
        raise InvalidInput(f"{source.name}, line {error.lineno}: this is not valid XML ({cause}).") from None
    except (ValueError, LookupError) as error:
        raise InvalidInput(f"{source.name} cannot be read as XML ({error}); save it as UTF-8.") from None


def _too_long(source: Source, line: int) -> TooLarge:
    limit = f"the limit of {limits.LINE_LENGTH:,} characters"
    return TooLarge(f"{source.name}, line {line} starts an element longer than {limit}.")


def _local(name: str) -> str:
    return name.rpartition(":")[2]


class _Outline:
    """A first pass finds which element is the record, and which elements are lists."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source, self.encoding = source, encoding
        self.repeated: set[Path] = set()
        self._counts: Counter[Path] = Counter()
        self._with_fields: set[Path] = set()
        self._open: list[tuple[Path, set[str]]] = [((), set())]
        self._parser = expat.ParserCreate(encoding)
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = lambda _: self._open.pop()
        for _ in _parse(source, self._parser):
            check_width(source.name, len(self._counts))
            if self._counts.total() > limits.SHEET_CELLS:
                raise TooLarge(f"{source.name} has more than the limit of {limits.SHEET_CELLS:,} elements.")
        self.record = self._record()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        parent, siblings = self._open[-1]
        if len(path := (*parent, name)) > limits.JSON_DEPTH:
            raise too_deep(f"{self.source.name}, line {self._parser.CurrentLineNumber}")
        if name in siblings:
            self.repeated.add(path)
        siblings.add(name)
        self._counts[path] += 1
        self._with_fields.add(path if attributes else parent)
        self._with_fields.add(parent)
        self._open.append((path, set()))

    def _record(self) -> Path:
        paths = self._with_fields - {()}
        named = [path for path in paths if normal(_local(path[-1])) in RECORDS]
        found = named or paths & self.repeated or [path for path in paths if len(path) == 2]
        root = next(iter(self._counts))[0].lower()
        if root == "html":
            raise InvalidInput(f"{self.source.name} is a web page, not a table or a feed.")
        if not found or (root in ("rss", "feed") and not named):
            raise InvalidInput(f"{self.source.name} has no rows.")
        return min(found, key=lambda path: (len(path), -self._counts[path], path))


@dataclass
class _Element:
    attributes: dict[str, str]
    text: list[str] = field(default_factory=list)
    children: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))


class _Records:
    """The second pass builds each record as JSON would spell it."""

    def __init__(self, outline: _Outline) -> None:
        self._outline, self._parser = outline, expat.ParserCreate(outline.encoding)
        self._path: Path = ()
        self._open: list[_Element] = []
        self._done: list[tuple[int, Any]] = []
        self._line = self._length = 0

    def read(self) -> Iterator[tuple[int, Any]]:
        parser = self._parser
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        for _ in _parse(self._outline.source, parser):
            yield from self._done
            self._done.clear()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._path += (name,)
        if self._path == self._outline.record:
            # Rows are told apart by their lines, and a whole feed may be on one.
            self._line, self._length = max(self._parser.CurrentLineNumber, self._line + 1), 0
        elif not self._open:
            return
        self._open.append(_Element({_local(k): v for k, v in attributes.items() if not k.startswith("xml")}))
        self._count(len(name) + sum(map(len, attributes.values())))

    def _text(self, text: str) -> None:
        if self._open:
            self._open[-1].text.append(text)
            self._count(len(text))

    def _count(self, characters: int) -> None:
        self._length += characters
        if self._length > limits.LINE_LENGTH:
            raise _too_long(self._outline.source, self._line)

    def _end(self, name: str) -> None:
        if self._open:
            element = self._open.pop()
            text = "".join(element.text).strip()
            if not self._open:
                self._done.append((self._line, self._fields(element)))
            elif text and "name" in element.attributes:  # as in <param name="Colour">Red</param>
                self._open[-1].children[element.attributes["name"]].append(text)
            else:
                self._open[-1].children[name].append(self._value(name, element, text))
        self._path = self._path[:-1]

    def _value(self, name: str, element: _Element, text: str) -> Any:
        if not element.children:
            return text or element.attributes or None
        (child, values), *others = element.children.items()
        is_list = name.lower().endswith("s") or (*self._path, child) in self._outline.repeated
        return values if is_list and not others else self._fields(element)

    def _fields(self, element: _Element) -> dict[str, Any]:
        """A feed's own `g:id` and `g:title` come last, and so replace those of RSS or Atom."""
        fields: dict[str, Any] = dict(element.attributes)
        for name, values in sorted(element.children.items(), key=lambda child: ":" in child[0]):
            is_lines = isinstance(values[0], dict) and (
                ITEM_LIST.fullmatch(normal(name)) or (*self._path, name) in self._outline.repeated
            )
            fields[_local(name)] = values if is_lines or len(values) > 1 else values[0]
        return fields
