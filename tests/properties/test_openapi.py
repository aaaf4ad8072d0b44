"""Schemathesis sends each operation of the OpenAPI document valid and invalid requests."""

import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance
from support.service import served

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
LONGEST_URL = 65_535  # past which uvicorn itself answers, in plain text
# Random text seldom gets past a lookup or the filter parser, so half of the requests use these.
KNOWN = {
    "user_id": "u1",
    "item_id": "drama-1",
    "filter": "year > 1980",
    "boost": ["2:genres = anime"],
    "fields": ["*"],
    "settings": {},
    "job_id": 1,
    "version": 1,
}
# Lists are asked for after odd records have been stored, and before the known ones are deleted.
TAGS_THAT_STORE = ("catalogue", "interactions", "admin")


def turn_of(operation):
    stores = operation.method != "get" and operation.tags[0] in TAGS_THAT_STORE
    return operation.method == "delete", not stores


def with_known_values(value):
    if isinstance(value, dict):
        return {name: KNOWN.get(name) or with_known_values(part) for name, part in value.items()}
    return list(map(with_known_values, value)) if isinstance(value, list) else value


def test_no_request_gets_a_server_error_or_an_undeclared_reply(settings, trained, budget, subtests):
    with served(trained(settings), "--no-worker") as api:
        schema = schemathesis.openapi.from_dict(api.get("/openapi.json"))
        schema.config.generation.update(with_security_parameters=False)  # a 401 would test nothing here
        assert api.get("/readyz")["model_version"] == "1"
        operations = sorted((found.ok() for found in schema.get_all_operations()), key=turn_of)
        succeeded = set()

        @budget(6)
        @given(st.data(), st.booleans())
        def send(operation, data, is_random):
            case = data.draw(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
            if not is_random:
                for part in ("path_parameters", "query", "body"):
                    setattr(case, part, with_known_values(getattr(case, part)))
            reply = case.call(str(api.client.base_url), headers={"Authorization": f"Bearer {api.keys.admin}"})
            is_too_long = len(reply.request.path_url) > LONGEST_URL
            case.validate_response(reply, checks=[not_a_server_error] if is_too_long else CHECKS)
            if reply.status_code < 300:
                succeeded.add(operation.label)

        for operation in operations:
            with subtests.test(operation.label):
                send(operation)
        assert "Traceback" not in api.process.log.read_text()
    assert len(succeeded) > 0.8 * len(operations) > 24
