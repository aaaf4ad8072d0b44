import secrets
from pathlib import Path
from typing import Annotated

import typer


def make_secrets(
    folder: Path,
    postgres: Annotated[str, typer.Option(metavar="HOST:PORT")],
    redis: Annotated[str, typer.Option(metavar="HOST:PORT")],
) -> None:
    """Write the Compose stack's passwords, once, and the files that hold them for each service."""

    def write(name: str, text: str) -> None:
        (partial := folder / f"{name}.partial").write_text(text)
        partial.chmod(0o644)  # each container reads as another user; only they have the volume
        partial.replace(folder / name)

    def password(name: str) -> str:
        if not (folder / name).exists():
            write(name, secrets.token_hex(24))
        return (folder / name).read_text()

    write("kgrec_database_url", f"postgresql://kgrec:{password('postgres_password')}@{postgres}/kgrec")
    write("kgrec_redis_url", f"redis://:{password('redis_password')}@{redis}/0")
    write("redis.conf", f"requirepass {password('redis_password')}\n")
