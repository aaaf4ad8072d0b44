"""Parses the filter language.

filter     = term {"or" term}
term       = factor {"and" factor}
factor     = "not" factor | "(" filter ")" | comparison
comparison = field ("=" | "!=" | "<" | "<=" | ">" | ">=") value
           | field ["not"] "in" "(" value {"," value} ")"
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from kgrec.errors import InvalidInput
from kgrec.schema import limits
from kgrec.wording import shortened

TOKEN = re.compile(
    r"""\s*(?:
        (?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<symbol><=|>=|!=|==|[=<>()\[\],])
      | (?P<word>[^\s"'=!<>()\[\],]+)
      | (?P<end>\Z)
      | (?P<unclosed>["'])
      | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
ESCAPE = re.compile(r"\\(.)", re.DOTALL)
DESCRIPTIONS = {"end": "the end", "unclosed": "a quote that is never closed"}
RANGES = ("<", "<=", ">", ">=")
CLOSING = {"(": ")", "[": "]"}


class Token(NamedTuple):
    kind: str
    text: str
    position: int


@dataclass(frozen=True)
class Comparison:
    field: Token
    operator: str  # "=" (any of the values), or one of RANGES
    values: tuple[Token, ...]


@dataclass(frozen=True)
class Logic:
    operator: str  # "and", "or" or "not"
    operands: tuple["Logic | Comparison", ...]


Condition = Logic | Comparison


class BadFilter(InvalidInput):
    def __init__(self, problem: str, token: Token) -> None:
        super().__init__(f"{shortened(problem, 300)}, at character {token.position + 1}")


def quoted(text: str) -> str:
    """Spell the text as a field or a value of a filter."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def parse(text: str) -> Condition:
    parser = _Parser(text)
    condition = parser.filter(0)
    parser.expect("and, or, or the end", "end")
    return condition


class _Parser:
    def __init__(self, text: str) -> None:
        self._matches = TOKEN.finditer(text)
        self._comparisons = 0
        self._next = self._read()

    def filter(self, depth: int) -> Condition:
        return self._joined("or", lambda: self._joined("and", lambda: self._factor(depth)))

    def expect(self, wanted: str, *kinds: str) -> Token:
        if self._next.kind not in kinds:
            found = DESCRIPTIONS.get(self._next.kind, repr(self._next.text))
            raise BadFilter(f"expected {wanted} but found {found}", self._next)
        token = self._next
        if token.kind != "end":
            self._next = self._read()
        return token

    def _read(self) -> Token:
        match = next(self._matches)
        kind = str(match.lastgroup)
        text = ESCAPE.sub(r"\1", match[kind][1:-1]) if kind == "quoted" else match[kind]
        is_syntax = kind == "symbol" or (kind == "word" and text.lower() in ("and", "or", "not", "in"))
        return Token(text.lower() if is_syntax else kind, text, match.start(kind))

    def _take(self, kind: str) -> bool:
        return self._next.kind == kind and bool(self.expect(kind, kind))

    def _joined(self, operator: str, operand: Callable[[], Condition]) -> Condition:
        operands = [operand()]
        while self._take(operator):
            operands.append(operand())
        return operands[0] if len(operands) == 1 else Logic(operator, tuple(operands))

    def _factor(self, depth: int) -> Condition:
        if depth > limits.FILTER_DEPTH:
            raise BadFilter(f"nested deeper than the limit of {limits.FILTER_DEPTH}", self._next)
        if self._take("not"):
            return Logic("not", (self._factor(depth + 1),))
        if self._take("("):
            inner = self.filter(depth + 1)
            self.expect("')'", ")")
            return inner
        return self._comparison()

    def _comparison(self) -> Condition:
        field = self.expect("a field", "word", "quoted")
        self._comparisons += 1
        if self._comparisons > limits.FILTER_COMPARISONS:
            raise BadFilter(f"more than the limit of {limits.FILTER_COMPARISONS} comparisons", field)
        operator = self.expect(
            "=, !=, <, <=, >, >=, in or not in", "=", "==", "!=", "in", "not", *RANGES
        ).kind
        if operator == "not":
            self.expect("in", "in")
        values = self._list() if operator in ("in", "not") else (self._value(),)
        comparison = Comparison(field, operator if operator in RANGES else "=", values)
        return Logic("not", (comparison,)) if operator in ("!=", "not") else comparison

    def _list(self) -> tuple[Token, ...]:
        closing = CLOSING[self.expect("'('", *CLOSING).kind]
        values = [self._value()]
        while self._take(","):
            values.append(self._value())
        self.expect(f"',' or '{closing}'", closing)
        return tuple(values)

    def _value(self) -> Token:
        return self.expect("a value", "word", "quoted")
