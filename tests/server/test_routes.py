import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import checks

pytest_plugins = ["tests.server.services"]

PARCEL = "Where is my parcel?"


@pytest.fixture
def client(serve, plain_model):
    return serve(plain_model)


def results(client, route, texts, **fields):
    response = client.post(route, content=json.dumps({"texts": texts, **fields}))
    assert response.status_code == 200, response.text
    return response.json()["results"]


def column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("kind", ["plain_model", "numbered_model", "tagging_model"])
def test_answers_are_the_librarys_with_labels_of_the_same_type(serve, example, request, kind):
    model = request.getfixturevalue(kind)
    client, texts = serve(model), [*example("test")[0], "", " \n"]
    rows = results(client, "/predict", texts, probabilities=True)
    assert repr(column(rows, "predicted")) == repr(model.predict(texts))
    probabilities = model.predict_proba(texts)
    assert np.array_equal(np.float32(column(rows, "probabilities")), probabilities)
    assert np.array_equal(np.float32(column(rows, "confidence")), probabilities.max(axis=1))
    assert results(client, "/explain", texts) == list(map(asdict, model.explain(texts)))
    facts = client.get("/model").json()
    assert repr(facts) == repr({"labels": model.labels, "multi_label": model.multi_label})


def test_a_prediction_has_two_fields_and_an_empty_batch_has_no_results(client):
    assert list(results(client, "/predict", [PARCEL])[0]) == ["predicted", "confidence"]
    assert results(client, "/predict", []) == results(client, "/explain", []) == []


def test_the_largest_batch_is_answered_in_order(client, plain_model, example):
    texts = (example("train")[0] * 24)[:10_000]
    assert column(results(client, "/predict", texts), "predicted") == plain_model.predict(texts)


def test_top_adds_the_next_labels_up_to_as_many_as_there_are(client, plain_model):
    [row] = results(client, "/predict", [PARCEL], top=1000.0)
    order = np.argsort(-plain_model.predict_proba([PARCEL])[0])
    assert list(row.values())[::2] == [plain_model.labels[index] for index in order]
    assert list(row)[2:4] == ["predicted_2", "confidence_2"]


def test_a_requests_thresholds_take_the_place_of_the_servers(serve, plain_model, example):
    client, texts = serve(plain_model, {"billing": 0.95}), example("test")[0]
    seen = set()
    for asked, meant in [
        (None, {"billing": 0.95}),
        (0, 0.0),
        (0.8, 0.8),
        ({"Shipping": 0.95}, {"billing": 0.95, "shipping": 0.95}),
    ]:
        answers = column(results(client, "/predict", texts, min_confidence=asked), "predicted")
        assert answers == plain_model.predict(texts, meant)
        seen.add(tuple(answers))
    assert len(seen) == 4


def test_an_integer_label_can_be_named_as_json_keys_must(serve, numbered_model):
    client = serve(numbered_model)
    assert results(client, "/predict", [PARCEL])[0]["predicted"] == 1
    assert results(client, "/predict", [PARCEL], min_confidence={"1": 1})[0]["predicted"] is None
    expected = [asdict(numbered_model.explain([PARCEL], label=0, versus=1, top=2)[0])]
    assert results(client, "/explain", [PARCEL], label=0, versus="1", top=2) == expected


def test_a_label_beyond_64_bits_is_given_exactly(serve, numbered_model):
    client = serve(replace(numbered_model, label_names=(0, 2**70)))
    assert results(client, "/predict", [PARCEL], probabilities=True)[0]["predicted"] == 2**70


def test_any_text_is_answered_as_the_library_answers_it(client, plain_model):
    @given(st.lists(st.sampled_from(["par", "cel", " ", "\ud83d", "😀", "\0", '"', "\\", "é"])))
    def check(parts):
        texts = ["".join(parts), "my par\ud83dcel"]
        assert column(results(client, "/predict", texts), "predicted") == plain_model.predict(texts)
        assert results(client, "/explain", texts) == list(map(asdict, plain_model.explain(texts)))

    check()


@pytest.mark.parametrize(
    ("start", "headers"),
    [
        (b"", {"Content-Type": "application/x-www-form-urlencoded"}),  # curl -d
        (b"\xef\xbb\xbf", {}),  # a file saved on Windows
        (b"", {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}),  # Java's HttpClient
    ],
)
def test_a_request_is_understood_as_common_clients_send_it(client, start, headers):
    body = start + json.dumps({"texts": [PARCEL]}).encode()
    response = client.post("/predict", content=body, headers=headers)
    assert response.json() == {"results": results(client, "/predict", [PARCEL])}


def test_a_bad_request_is_told_the_cause_and_not_its_texts(client):
    for route, body, status, cause in [
        ("/predict", b"", 400, "The body is empty"),
        ("/predict", b'{"texts": ["secret"', 400, "line 1 column 20"),
        ("/predict", b'{"texts": ["secret \xe9"]}', 400, "Byte 19 is not UTF-8"),
        ("/predict", b"[" * 100_000, 400, "nested too deeply"),
        ("/predict", b"1" * 5000, 400, "too long a number"),
        ("/predict", b'["secret"]', 422, "The body is a list"),
        ("/predict", b'{"text": "secret"}', 422, 'no "texts"'),
        ("/predict", b'{"texts": "secret"}', 422, "texts is a string. Give a list"),
        ("/predict", b'{"texts": ["secret", null]}', 422, "texts[1] is null"),
        ("/predict", b'{"texts": [["secret"]]}', 422, "texts[0] is a list"),
        ("/predict", b'{"texts": [], "\\ud800": 1}', 422, "no field '\\ud800'"),
        ("/predict", b'{"texts": ["secret"], "top": 0}', 422, "top is 0"),
        ("/predict", b'{"texts": [], "min_confidence": 80}', 422, "from 0 to 1"),
        ("/predict", b'{"texts": [], "min_confidence": NaN}', 422, "min_confidence is NaN"),
        ("/predict", b'{"texts": [], "min_confidence": {"x": 1}}', 422, "no label 'x'"),
        ("/explain", b'{"texts": ["secret"], "label": "\\ud800"}', 422, "no label '\\ud800'"),
        ("/predicts", b"{}", 404, "The routes are POST /predict"),
        ("/predict%0A", b"{}", 404, "The routes are POST /predict"),
        ("/health", b"{}", 405, "The routes are POST /predict"),
    ]:
        response = client.post(route, content=body)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), cause
        assert "secret" not in response.text


def test_a_trace_is_a_page_in_which_markup_stays_text(client):
    response = client.post("/trace", content=json.dumps({"texts": ["my <u>parcel</u> \ud83d", ""]}))
    assert (response.status_code, response.headers["content-type"][:9]) == (200, "text/html")
    assert "parcel" in response.text
    assert "<u>" not in response.text


def test_there_is_no_page_that_loads_from_other_sites(client):
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]


@pytest.mark.parametrize("route", ["/predict", "/explain", "/trace"])
def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(client, route):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    modes = schemathesis.GenerationMode
    cases = [schema[route]["POST"].as_strategy(mode) for mode in (modes.POSITIVE, modes.NEGATIVE)]
    wanted = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    statuses = set()

    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.one_of(cases))
    def check(case):
        statuses.add(case.call_and_validate(str(client.base_url), checks=wanted).status_code)

    check()
    assert {200, 422} <= statuses
