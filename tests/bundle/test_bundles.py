import json
import logging
import weakref

import faiss
import numpy as np
import pytest

from kgrec.bundle import format, gpu, indexing, texts
from kgrec.bundle.format import IndexSpec, Part
from kgrec.bundle.index import SAMPLED, VectorIndex
from kgrec.bundle.storage import Storage
from kgrec.bundle.texts import Vocabulary, pack
from kgrec.errors import Conflict, Unavailable
from kgrec.kernels.arrays import Ragged
from kgrec.ranking.kdgat.retrieval import retrieve
from kgrec.settings import Settings

VECTORS = np.random.default_rng(0).standard_normal((3000, 8), dtype=np.float32)
PARTS = {
    "model": Part(
        {"vectors": VECTORS, "empty": np.empty((0, 3))}, {"note": "é"}, {"all": IndexSpec("vectors")}
    )
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    storage = Storage(Settings(home=tmp_path_factory.mktemp("home")))
    return storage.open(storage.save(PARTS))


def test_a_bundle_reads_back_mapped_and_read_only(bundle):
    part = bundle.parts["model"]
    assert np.array_equal(part.arrays["vectors"], VECTORS) and not part.arrays["vectors"].flags.writeable
    assert (part.info, part.arrays["empty"].shape) == ({"note": "é"}, (0, 3))
    assert bundle.built_indexes == {"model.all": {"exact": True, "vectors": 3000, "recall": 1.0}}


def test_replicas_share_bundles_through_a_url_and_a_damaged_copy_is_fetched_again(tmp_path):
    writer, reader = (
        Storage(Settings(home=tmp_path / name, bundle_url=f"memory://{tmp_path}")) for name in "ab"
    )
    checksum = writer.save(PARTS)
    (reader.open(checksum).folder / "model.vectors.npy").write_bytes(b"half")
    assert np.array_equal(reader.open(checksum).parts["model"].arrays["vectors"], VECTORS)
    writer.delete(*writer.names())
    assert reader.names() == []
    for kept, copies in (([checksum], 1), (["another"], 0)):
        reader.sync(kept)
        assert len(list(reader.local.iterdir())) == copies


def test_damage_and_newer_formats_are_refused(tmp_path):
    checksum = format.write(tmp_path, PARTS)
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(Unavailable, match=f"{path.name} is missing or damaged"):
            format.read(tmp_path, checksum)
        path.write_bytes(whole)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(Conflict, match="newer kgrec"):
        format.read(tmp_path, format._digest(manifest))


@pytest.mark.parametrize("signposts", [1, 3, 100])
def test_a_vocabulary_finds_exactly_its_ids(signposts, monkeypatch):
    monkeypatch.setattr(texts, "MOST_SIGNPOSTS", signposts)
    ids = sorted(["007", "7", "é", "z", "😀", "a/b", "\uffff"])
    vocabulary = Vocabulary(pack("ids", ids), "ids")
    assert [vocabulary.find(key) for key in (*ids, "07", "", "😁")] == [*range(len(ids)), None, None, None]


def test_retrieval_equals_a_scan_without_the_hidden_rows(bundle):
    hidden = [np.arange(count, dtype=np.int32) for count in (0, 2995, 40, 3000)]
    found = retrieve(VectorIndex(bundle, "model", "all"), VECTORS[:4], Ragged.of_arrays(hidden), 10)
    for query, left_out, rows in zip(VECTORS, hidden, found, strict=False):
        assert sorted(rows[rows >= 0]) == sorted(
            [row for row in np.argsort(-VECTORS @ query) if row >= len(left_out)][:10]
        )


@pytest.mark.parametrize("shift", [0, -100])
def test_retrieval_is_exact_whatever_the_sample_suggests(tmp_path, shift):
    """The first query's best items are all in the sample, the second ties them all, and a shift is a bias."""
    vectors = np.column_stack([VECTORS, np.arange(3000) % SAMPLED == 0, np.ones(3000)]).astype(np.float32)
    queries = np.column_stack([VECTORS[:8], [50] + [0] * 7, np.full(8, shift)]).astype(np.float32)
    queries[1, :-1] = 0
    storage = Storage(Settings(home=tmp_path))
    saved = storage.save({"model": Part({"vectors": vectors}, {}, {"all": IndexSpec("vectors")})})
    index, scores = VectorIndex(storage.open(saved), "model", "all"), queries.astype(float) @ vectors.T
    found = index.range_search(queries, np.full(8, 50))
    sizes = {
        at: size for positions, ends, *_ in found for at, size in zip(positions, np.diff(ends), strict=True)
    }
    assert sizes[0] < 50 <= min(sizes[position] for position in range(2, 8)) and max(sizes.values()) < 400
    for own, rows in zip(
        scores, retrieve(index, queries, Ragged.of_arrays([np.empty(0, np.int32)] * 8), 50), strict=True
    ):
        assert len(set(rows)) == 50 and np.sort(own[rows]) == pytest.approx(np.sort(own)[-50:], abs=1e-4)


def test_a_large_index_is_approximate_and_keeps_its_recall_on_other_queries(tmp_path):
    random = np.random.default_rng(0)
    centres = random.standard_normal((50, 16), dtype=np.float32)
    vectors = centres[random.integers(50, size=20_300)] + 0.4 * random.standard_normal(
        (20_300, 16), dtype=np.float32
    )
    index, recall = indexing.build(vectors[:20_000], vectors[:20_000], approximate_from=1000)
    faiss.write_index(index, str(tmp_path / "index"))
    index = faiss.read_index(str(tmp_path / "index"), faiss.IO_FLAG_MMAP_IFC)
    exact = np.argsort(-vectors[20_000:] @ vectors[:20_000].T)[:, :100]
    shared = [
        len({*ours} & {*right})
        for ours, right in zip(index.search(vectors[20_000:], 100)[1], exact, strict=True)
    ]
    assert index.nprobe < index.nlist / 4
    assert recall >= 0.98 and np.mean(shared) >= 95


class PretendGpuIndex:
    """Has a GPU index's limits. The real one has never run in these tests."""

    def __init__(self, index):
        self.index, self.searches, self.broken = index, 0, False

    def search(self, queries, count):
        assert gpu.lock.locked() and count <= 2048
        if self.broken:
            raise RuntimeError("out of\nmemory")
        self.searches += 1
        return self.index.search(queries, count)


@pytest.fixture
def copies(monkeypatch):
    """Weak references to the indexes that were copied to a pretended GPU."""
    made = []

    def copy(resources, device, index):
        made.append(weakref.proxy(pretended := PretendGpuIndex(index)))
        return pretended

    monkeypatch.setattr(gpu, "usable", lambda: True)
    monkeypatch.setattr(gpu, "_resources", lambda: None)
    monkeypatch.setattr(faiss, "index_cpu_to_gpu", copy, raising=False)
    return made


def test_a_gpu_index_is_freed_under_the_lock(bundle, copies, monkeypatch):
    was_locked = []
    monkeypatch.setattr(
        PretendGpuIndex, "__del__", lambda _: was_locked.append(gpu.lock.locked()), raising=False
    )
    assert VectorIndex(bundle, "model", "all").device == "cuda"
    assert was_locked == [True]


def test_a_gpu_index_is_used_within_its_limits_and_left_with_one_log_line(bundle, copies, caplog):
    index, right = VectorIndex(bundle, "model", "all"), np.argsort(-VECTORS @ VECTORS[0])[:5].tolist()
    for count in (5, 2500):
        assert index.search(VECTORS[:1], count)[1][0, :5].tolist() == right
    assert (index.device, copies[0].searches) == ("cuda", 1)
    copies[0].broken = True
    with caplog.at_level(logging.WARNING):
        assert [index.search(VECTORS[:1], 5)[1][0].tolist() for _ in range(2)] == [right, right]
    assert (index.device, caplog.messages) == (
        "cpu",
        ["The index model.all falls back to the CPU: out of memory"],
    )


def test_a_gpu_that_fails_its_trial_search_is_not_used(monkeypatch, caplog):
    monkeypatch.setattr(faiss, "StandardGpuResources", object, raising=False)  # the child has none, and fails
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: pytest.fail("A driver's fault would abort here."))
    assert not gpu.usable.__wrapped__()
    assert "searches run on the CPU" in caplog.text
