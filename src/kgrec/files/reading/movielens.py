"""Reads MovieLens as GroupLens publishes it: files without headers, and years inside titles."""

import re
from typing import NamedTuple

from kgrec.files.table import Table
from kgrec.files.workspace import Workspace, literal

GENRES = [
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War"),
    "Western",
]


class Layout(NamedTuple):
    separator: str
    header: list[str]


RATINGS = ["user_id", "item_id", "rating", "timestamp"]
FILMS = ["movieId", "title", "genres"]
FILMS_100K = ["movieId", "title", "release_date", "video_release_date", "imdb_url", *GENRES]
LAYOUTS = {
    "u.data": Layout("\t", RATINGS),
    "u.item": Layout("|", FILMS_100K),
    "u.user": Layout("|", ["user_id", "age", "gender", "occupation", "zip_code"]),
    "ratings.dat": Layout("::", RATINGS),
    "movies.dat": Layout("::", FILMS),
    "users.dat": Layout("::", ["user_id", "gender", "age", "occupation", "zip_code"]),
}
# The film lists of 100K and 1M, by their size in bytes. A copy that was saved again may be UTF-8.
LATIN_1_FILES = {("u.item", 236_344), ("movies.dat", 171_308)}
SPLIT = re.compile(r"u[1-5ab]\.(base|test)")
TAGS = re.compile(r"tags\.(csv|dat)|genome-(scores|tags)\.csv")


def layout_of(file_name: str, first_line: str) -> Layout | None:
    layout = LAYOUTS.get("u.data" if SPLIT.fullmatch(file_name) else file_name)
    return layout if layout and first_line.partition(layout.separator)[0].strip().isdigit() else None


def encoding_of(file_name: str, size: int) -> str | None:
    return "latin-1" if (file_name, size) in LATIN_1_FILES else None


def is_extra(file_name: str, neighbours: list[str]) -> bool:
    """Tags have a user, a film and a time, but would count as a second viewing of each."""
    return bool(TAGS.fullmatch(file_name)) and any(
        n.endswith(("movies.csv", "movies.dat")) for n in neighbours
    )


def reshape(workspace: Workspace, table: Table) -> None:
    """Give a list of films a column of years, and a single one of genres."""
    if table.header == FILMS:
        extra = {"genres": "nullif(c2, '(no genres listed)')"}
    elif table.header == FILMS_100K:
        flags = (
            f"CASE WHEN c{FILMS_100K.index(genre)} = '1' THEN {literal(genre)} END" for genre in GENRES[1:]
        )
        extra = {
            "genres": f"nullif(concat_ws('|', {', '.join(flags)}), '')",
            "release_date": "c2",
            "imdb_url": "c4",
        }
    else:
        return
    columns = {
        "movieId": "c0",
        "title": "c1",
        "year": r"nullif(regexp_extract(c1, '.*\((\d{4})\)', 1), '')",
    } | extra
    cells = ", ".join(f"{cell} AS c{column}" for column, cell in enumerate(columns.values()))
    table.header, table.rows = list(columns), workspace.create(f"SELECT line, {cells} FROM {table.rows}")
