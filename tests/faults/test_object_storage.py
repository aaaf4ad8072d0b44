"""Bundles and uploads on an S3 server, which a relay can cut off."""

import fsspec
import numpy as np
import pytest
import s3fs
from support.servers import free_port, relay, running_s3, wait_until
from support.service import in_process, started

from kgrec.bundle.format import Part
from kgrec.bundle.storage import Storage, StoreUnavailable, name_of
from kgrec.errors import Unavailable
from kgrec.settings import Settings

PARTS = {"part": Part({"zeros": np.zeros(3)})}
UPLOAD = {"file": ("log.csv", b"user_id,item_id\nana,tea\n")}


@pytest.fixture(scope="module")
def server_port():
    with running_s3(port := free_port()):
        yield port


@pytest.fixture
def reachable(server_port, monkeypatch):
    """The store answers only inside `with reachable():`."""
    port = free_port()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    return lambda: relay(server_port, own_port=port)


@pytest.fixture
def direct(server_port, reachable):
    """Another machine's connection to the store, whose bucket `models` is empty."""
    files = fsspec.filesystem("s3", endpoint_url=f"http://127.0.0.1:{server_port}", use_listings_cache=False)
    files.mkdir("models")
    yield files
    files.rm("models", recursive=True)


@pytest.mark.parametrize("url", ["s3://models/shop", "filecache::s3://models/shop"])
def test_machines_share_bundles_and_see_each_others_strays(reachable, direct, tmp_path, url):
    writer, reader = (Storage(Settings(home=tmp_path / name, bundle_url=url)) for name in "ab")
    with reachable():
        checksum = writer.save(PARTS)
        assert reader.open(checksum).parts["part"].arrays["zeros"].tolist() == [0, 0, 0]
        assert reader.names() == [name_of(checksum)]
        direct.pipe_file(f"models/shop/{'f' * 20}/manifest.json", b"{}")
        assert sorted(reader.names()) == [name_of(checksum), "f" * 20]
        reader.delete("f" * 20)
        assert writer.names() == [name_of(checksum)]


def test_a_mistyped_bucket_is_not_created(reachable, direct, tmp_path):
    settings = Settings(home=tmp_path, bundle_url="s3://modles/shop")
    with reachable(), in_process(settings) as api:
        with pytest.raises(Unavailable, match="modles/shop: The specified bucket does not exist"):
            Storage(settings).save(PARTS)
        assert api.request("POST", "/admin/import", files=UPLOAD).status_code == 503
    assert direct.ls("") == ["models"]


def test_in_an_outage_uploads_get_503_and_a_job_waits_for_its_end(reachable, direct, tmp_path):
    settings = Settings(home=tmp_path, bundle_url="s3://models/shop")
    variables = {"KGREC_BUNDLE_URL": "s3://models/shop", "KGREC_AUTO_TRAIN": "no", "KGREC_LEASE_SECONDS": "1"}
    with in_process(settings) as api:
        with reachable():
            job = api.request("POST", "/admin/import", files=UPLOAD).json()
        refused = api.request("POST", "/admin/import", files=UPLOAD)
        assert refused.status_code == 503 and "bundle store is unavailable" in refused.text
        with pytest.raises(StoreUnavailable):
            Storage(settings).open("0" * 64)
        with started(settings, "worker", **variables) as worker:
            wait_until(
                lambda: "store is unavailable" in (api.get(f"/admin/jobs/{job['id']}")["error"] or ""), 120
            )
            wait_until(lambda: "The worker will try again" in worker.log.read_text())
            with reachable():
                assert api.finished(job)["state"] == "succeeded"
        assert api.top("bo") == ["tea"] and "Traceback" not in worker.log.read_text()
