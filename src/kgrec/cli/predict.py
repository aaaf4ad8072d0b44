import sys
from pathlib import Path
from typing import Annotated

import typer

from kgrec.wording import counted


def predict(
    path: Annotated[Path, typer.Argument(metavar="PAIRS.csv", help="A file with user_id and item_id.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Predict the rating of each pair in a file.

    The result is CSV, in the file's order: user_id,item_id,rating.
    """
    from kgrec.files.ids import read_id_columns
    from kgrec.files.writing import write_csv
    from kgrec.live.state import Live
    from kgrec.rating.pairs import Pairs
    from kgrec.rating.predictor import Predictor
    from kgrec.rating.sources import PERSONALIZED
    from kgrec.settings import load_settings
    from kgrec.store.database import Database

    user_ids, item_ids = read_id_columns(path, ["user_id", "item_id"])
    settings = load_settings()
    live = Live.open(Database.open(settings), settings)
    predictor, pairs = Predictor(live.bundle, live.catalogue), Pairs(live.catalogue, user_ids, item_ids)
    estimates = pairs.estimates(predictor, live.load_profiles(pairs.users))
    rows = zip(user_ids, item_ids, estimates.ratings.tolist(), strict=True)
    write_csv(out, ["user_id", "item_id", "rating"], rows)
    if means := int((estimates.sources != PERSONALIZED).sum()):
        why = "the model knows nothing of the user or of the item"
        print(
            f"{means:,} of {counted(len(user_ids), 'pair')} got a mean rating, because {why}.",
            file=sys.stderr,
        )
