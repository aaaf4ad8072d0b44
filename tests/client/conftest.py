import pytest
from support.service import served

from kgrec import Client
from kgrec.settings import Settings


@pytest.fixture(scope="session")
def client_server(trained, tmp_path_factory):
    with served(trained(Settings(home=tmp_path_factory.mktemp("client"))), "--no-worker") as api:
        api.url = str(api.client.base_url).rstrip("/")
        api.document = api.get("/openapi.json")
        api.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, methods in api.document["paths"].items()
            for method, operation in methods.items()
        }
        yield api


@pytest.fixture
def client(client_server):
    with Client(client_server.url, client_server.keys.admin, timeout=60) as opened:
        yield opened
