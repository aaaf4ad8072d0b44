"""Parses where data comes from, and keeps its credentials out of whatever is shown."""

import os
import re
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qsl, unquote, urlsplit

from kgrec.errors import InvalidInput

SCHEME = re.compile(r"[A-Za-z][\w+.-]+://")
VARIABLE = re.compile(r"\$\{(\w+)\}")
TOKEN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{12,}|[A-Za-z]{24,}")  # as some feeds have in their paths
DATABASES = {
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "sqlite": "sqlite",
}
HIDDEN = "***"


def is_url(text: str) -> bool:
    return bool(SCHEME.match(text) or VARIABLE.match(text))


class Location:
    """This is a URL or a path. In a URL, `${NAME}` stands for an environment variable."""

    def __init__(self, text: str) -> None:
        self.is_url = is_url(text)
        variables = VARIABLE.findall(text) if self.is_url else []
        if missing := [name for name in variables if name not in os.environ]:
            raise InvalidInput(f"The source needs the environment variable {missing[0]}, which is not set.")
        self._values = [os.environ[name] for name in variables]
        self.text = VARIABLE.sub(lambda found: os.environ[found[1]], text) if variables else text
        try:
            self.parts = urlsplit(self.text if self.is_url else "")
            self.scheme, self.port = self.parts.scheme.partition("+")[0], self.parts.port
            # A `/`, `?` or `#` in a password ends the host early, and the rest would be shown.
            is_cut = self.port is not None and self.parts.password is None
            if is_cut and "@" in self.parts.path + self.parts.fragment:
                raise ValueError
        except ValueError:
            raise InvalidInput(
                "The source is not a valid URL. Percent-encode / ? # [ ] in a password."
            ) from None

    @property
    def is_database(self) -> bool:
        return self.scheme in DATABASES

    @property
    def file_name(self) -> str:
        """Return a name for the local copy. Readers go by it, and summaries show it."""
        name = self.hidden(TOKEN.sub("", unquote(PurePosixPath(self.parts.path).name)))
        return re.sub(r"[^\w. -]", "", name)[-60:].lstrip(". ") or "download"

    def __str__(self) -> str:
        if not self.is_url:
            return str(Path(self.text))
        path = TOKEN.sub(HIDDEN, self.parts.path)
        return f"{self.scheme}://{self.parts.netloc.rpartition('@')[2]}{self.hidden(path)}"

    def hidden(self, message: str) -> str:
        """Return a library's message without the credentials that it may quote."""
        parts = self.parts
        secrets = [
            parts.query,
            parts.password or parts.username or "",
            *self._values,
            *TOKEN.findall(parts.path),
        ]
        secrets += [value for _, value in parse_qsl(parts.query) if len(value) > 5]
        for secret in sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True):
            message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, message)
        return message
