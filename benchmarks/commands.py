"""How soon the command line and the server start, and `kgrec recommend --all` beside implicit's batch call.

It uses the trained home in KGREC_HOME. implicit is timed if it is installed; its vectors are random, which
costs the same as trained ones.
"""

import argparse
import time
from importlib.util import find_spec

import numpy as np
import scipy.sparse as sp
from measuring import Home, kgrec_server

from kgrec.live.state import Live
from kgrec.settings import load_settings
from kgrec.store.database import Database

argparse.ArgumentParser(description=__doc__).parse_args()
settings = load_settings()
home, trained = Home(settings.folder()), Live.open(Database.open(settings), settings).trained
log, item_count = trained.log, len(trained.item_ids)

for words in (["--help"], ["status"], ["recommend", "--user", trained.user_ids[0]]):
    print(f"kgrec {words[0]:<12}{min(home.kgrec(*words) for _ in range(3))}")
start = time.perf_counter()
with kgrec_server():
    print(f"kgrec serve       {time.perf_counter() - start:.1f} s until it answers")
for model in ("auto", "kdgat"):
    print(
        f"{log.user_count:,} users, {model}: {home.kgrec('recommend', '--all', '--model', model)}", flush=True
    )

if find_spec("implicit"):
    from implicit.cpu.als import AlternatingLeastSquares

    peer, random = AlternatingLeastSquares(factors=128), np.random.default_rng(0)
    peer.user_factors, peer.item_factors = (
        random.random((n, 128), np.float32) for n in (log.user_count, item_count)
    )
    seen = sp.csr_matrix(
        (np.ones(len(log.events)), log.events.items, log.offsets), (log.user_count, item_count)
    )
    start = time.perf_counter()
    peer.recommend(np.arange(log.user_count), seen)
    print(f"implicit's call alone, with everything in memory: {time.perf_counter() - start:.2f} s")
