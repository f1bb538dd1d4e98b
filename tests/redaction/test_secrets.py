"""The canary must be in no ledger, log or error."""

import json

import pytest

from evaldesk.provenance.staleness import changes_since
from evaldesk.redaction.credentials import credentials_in
from evaldesk.redaction.secrets import Secrets
from evaldesk.workflows.outlets import outlet_at
from support.model_server import KEY, Raw, fault, says
from support.running import MODEL, answers, ledger_bytes, model_suite, python_suite, suite_of, tally
from support.suites import run

CANARY = "canary-123"


def assert_no_canary(*results, canary=CANARY):
    assert canary.encode() not in ledger_bytes()
    assert not any(canary in result.output for result in results)


@pytest.mark.parametrize(
    "header", ["Bearer ${DEMO_TOKEN}", "${PLAIN}", CANARY, f"Bearer {CANARY}", f"id={CANARY}; a=b"]
)
@pytest.mark.parametrize("name", ["Authorization", "X-Caller"])
def test_a_header_that_the_server_echoes(cli, model_server, monkeypatch, name, header):
    for variable in ("DEMO_TOKEN", "PLAIN"):
        if variable in header:
            monkeypatch.setenv(variable, CANARY)
    replies = iter(
        [Raw(200, f"ok {CANARY}"), fault(500, CANARY), fault(502, "x" * 3986 + CANARY * 900), fault(401, CANARY)]
    )
    model_server.on_other = lambda call: next(replies) if CANARY in call.headers[name.lower()] else fault(400)
    target = {"http": {"url": f"{model_server.url}/agent", "headers": {name: header}}, "sources": "*.yaml"}
    result = cli(
        "run", suite_of(target, 4, judge={"anthropic": {"model": MODEL}}, rubrics=["helpful"]), "--json", exit=5
    )
    assert json.loads(result.stdout)["cases"][0]["samples"][0]["output"].startswith("ok [secret:")
    assert_no_canary(result, canary="canary")
    assert CANARY not in json.dumps([call.body for call in model_server.judge_calls])


@pytest.mark.parametrize("kind", ["anthropic", "openai"])
def test_a_models_key_and_a_judges_header(cli, model_server, monkeypatch, kind):
    monkeypatch.setenv("PLAIN", CANARY)
    judge = {kind: {"model": MODEL, "headers": {"X-Caller": "literal-canary"}}}
    model_server.script(fault(400, f"{CANARY} {KEY}"), says("ok"), fault(400, "literal-canary"), fault(401, CANARY))
    result = cli("run", model_suite(3, kind, True, {"api_key_env": "PLAIN"}, judge=judge), exit=5)
    assert model_server.calls[0].headers["authorization"] == f"Bearer {CANARY}"
    assert model_server.calls[2].headers["x-caller"] == "literal-canary"
    assert_no_canary(result, canary="canary")
    assert_no_canary(result, canary=KEY)


def test_a_secret_in_the_address(cli, model_server):
    model_server.on_other = lambda call: fault(500, call.path)
    url = f"{model_server.url}/agent?api_key={CANARY}".replace("//", "//me:other-canary@")
    assert_no_canary(cli("run", suite_of({"http": url})), canary="canary")


@pytest.mark.parametrize("fields", [{"api_key": CANARY}, {"auth": [{"accessToken": CANARY}]}, {"token": CANARY}])
def test_a_secret_in_a_body_or_a_models_extra_fields(cli, model_server, fields):
    model_server.on_other = lambda call: fault(500, json.dumps(call.body))
    target = {"http": {"url": f"{model_server.url}/agent", "body": {"q": "{{ input }}", **fields}}}
    judge = {"anthropic": {"model": MODEL, "extra": fields}}
    assert_no_canary(cli("run", suite_of(target), "--json"))
    assert_no_canary(cli("run", model_suite(judged=True, model={"extra": fields}, judge=judge), "--json"))
    assert all(CANARY in json.dumps(call.body) for call in model_server.calls)


@pytest.mark.parametrize(
    "arguments",
    ["--verbose --api-key {}", "--token={}", "DB_PASSWORD={}", "-H 'Authorization: Bearer {}'", "db://me:{}@host"],
)
def test_a_secret_in_a_command_is_not_saved_and_a_new_one_is_no_change(cli, project, arguments):
    def suite(secret):
        return suite_of({"command": f"echo ok {arguments.format(secret)}"})

    assert_no_canary(cli("run", suite(CANARY), "--json"))
    assert changes_since(project.run("latest"), project.load_suite(suite("another-key"))) == []


@pytest.mark.parametrize("name", ["sort_key", "stop_token", "token_file", "max_tokens"])
def test_a_setting_that_only_sounds_secret_is_a_change(project, name):
    def suite(value):
        return suite_of({"command": f"echo ok --{name} {value}"})

    made = run(project, suite("first-value"))
    assert answers(project, made)[0].output == f"ok --{name} first-value"
    assert changes_since(made, project.load_suite(suite("other-value"))) == ["the target's command"]


def test_a_secret_given_with_set_is_not_saved_and_resume_asks_for_it(cli, model_server):
    folder, override = model_suite(), ("--set", f"target.anthropic.headers.X-Api-Key={CANARY}")
    model_server.script(fault(401))
    first = cli("run", folder, *override, exit=5)
    assert "X-Api-Key again" in cli("run", folder, "--resume", "latest", exit=2).stderr
    assert_no_canary(first, cli("run", folder, "--resume", "latest", *override))


def test_a_new_key_is_no_new_target_but_another_header_is(project, model_server):
    made = run(project, model_suite(model={"headers": {"X-Api-Key": CANARY, "X-Variant": "a"}}))

    def changes(headers):
        return changes_since(made, project.load_suite(model_suite(model={"headers": headers})))

    assert changes({"X-Api-Key": "another-key", "X-Variant": "a"}) == []
    assert changes({"X-Api-Key": CANARY, "X-Variant": "b"}) == ["the target's headers"]


def test_checks_see_a_leak_that_the_ledger_does_not(project, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", CANARY)
    source = """
    import os
    def answer(input):
        print(secret := os.environ["DEMO_TOKEN"])
        if input == "raise":
            raise ValueError(secret)
        return {"output": secret, "model": secret, "usage": {"note": secret}, "tool_calls": [secret]}
    """
    made = run(project, python_suite(source, ["say", "raise"], checks=[{"regex": "^[^3]*$"}]))
    assert tally(made) == (0, 2, 0)
    assert answers(project, made)[0].output == "[secret:DEMO_TOKEN]"
    assert_no_canary()


def test_an_agent_that_cannot_load_shows_no_secret(cli, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:{CANARY}@127.0.0.1/db")
    result = cli("run", python_suite("import os\nraise ValueError(os.environ['DATABASE_URL'])"), exit=2)
    assert "[secret:DATABASE_URL]" in result.stderr
    assert_no_canary(result)


def test_escaped_forms_are_masked_and_a_switch_is_not(monkeypatch):
    monkeypatch.setenv("A_TOKEN", 'pa/ss"wörd+1')
    monkeypatch.setenv("B_TOKEN", "true")
    echoes = ['pa/ss\\"w\\u00f6rd+1', 'pa\\/ss\\"w\\u00f6rd+1', "pa%2Fss%22w%C3%B6rd%2B1", "true"]
    assert Secrets().mask(echoes) == [*["[secret:A_TOKEN]"] * 3, "true"]


@pytest.mark.parametrize("escaped", ["Zelk&amp;Qorp9&#x27;x", "Zelk&amp;Qorp9&#39;x", "Zelk&amp;Qorp9'x"])
def test_a_secret_is_masked_in_html(escaped):
    assert Secrets(literal={"Zelk&Qorp9'x": "password"}).mask(f"<b>{escaped}</b>") == "<b>[secret:password]</b>"


@pytest.mark.parametrize("change", [str.upper, lambda key: f"{key[:15]}\n  {key[15:]}"])
def test_a_key_is_masked_in_capitals_and_over_two_lines(change):
    key = "9f86d081884c7d659a2feaa0c55ad015"
    assert Secrets(literal={key: "key"}).mask(change(key)) == "[secret:key]"


@pytest.mark.parametrize("logins", ['{"ann": "Wombat#4412", "team": "billing-eu"}', "ro:billing-eu,app:Wombat#4412"])
def test_a_password_in_a_table_of_logins_is_masked(logins):
    assert Secrets(literal={logins: "LOGINS"}).mask("Wombat#4412 of billing-eu") == "[secret:LOGINS] of billing-eu"


def test_a_secret_is_masked_after_it_was_parsed_or_escaped_again():
    secrets = Secrets(literal={"4815162342": "pin", 'Pass"wört-2027': "password"})
    twice = json.dumps(json.dumps('Pass"wört-2027'), ensure_ascii=False)
    once = json.dumps('Pass"wört-2027', ensure_ascii=False)
    assert secrets.mask([4815162342, 81, once]) == ["[secret:pin]", 81, '"[secret:password]"']
    assert "2027" not in secrets.mask(twice)


@pytest.mark.parametrize("source", ["environment", "file"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SERVICE_CREDENTIALS", '{"project": "shop-europe", "private_key": "%s"}'),
        ("SHOP_API_KEY", "%s,another0123456789key"),
        ("SHOP_API_KEY", '["another0123456789key", "%s"]'),
        ("PG_DSN", "host=shop-europe password=%s user=me"),
        ("AUTH_HEADER", "Bearer %s"),
    ],
)
def test_a_credential_inside_a_secrets_value(monkeypatch, source, name, value):
    key = "canary0123456789key"
    if source == "environment":
        monkeypatch.setenv(name, value % key)
    secrets = Secrets(literal=credentials_in(f"{name}='{value % key}'", ".env") if source == "file" else {})
    assert secrets.mask(f"{key} in shop-europe") == f"[secret:{name}] in shop-europe"


def test_a_stock_password_inside_a_value_stays_a_word():
    assert Secrets.only({"host=db password=postgres": "PG_DSN"}).mask("We use postgres") == "We use postgres"


@pytest.mark.parametrize("source", ["environment", "file"])
@pytest.mark.parametrize(
    ("name", "value", "said", "left"),
    [
        ("DB_PASSWORD", "hunter2", "Try hunter2, not hunter22", "Try %s, not hunter22"),
        (
            "CARD_PIN",
            "4821",
            "The PIN is **4821**. Order 4821 costs 4821.",
            "The PIN is **%s**. Order 4821 costs 4821.",
        ),
        ("PGPASSWORD", "tiger", "A tiger. DB_PASS=tiger", "A tiger. DB_PASS=%s"),
        ("shopToken", "4821", '{"userPin": "4821", "spin": 4821}', '{"userPin": "%s", "spin": 4821}'),
    ],
)
def test_a_short_secret_is_masked_where_it_cannot_be_ordinary_text(monkeypatch, source, name, value, said, left):
    if source == "environment":
        monkeypatch.setenv(name, value)
    secrets = Secrets(literal=credentials_in(f"{name}={value}", ".env") if source == "file" else {})
    assert secrets.mask(said) == left % f"[secret:{name}]"


def test_a_pin_in_a_tool_call(monkeypatch, tmp_path):
    monkeypatch.setenv("CARD_PIN", "4821")
    for mask in Secrets().mask, outlet_at(tmp_path).clean:
        assert mask([{"pin": 4821, "order": 4821}]) == [{"pin": "[secret:CARD_PIN]", "order": 4821}]


@pytest.mark.parametrize(("name", "value"), [("EOS_TOKEN", "<eos2>"), ("LED_PIN", "17"), ("USE_AUTH", "oauth2")])
def test_a_short_setting_is_no_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Secrets().mask(f"token: {value}") == f"token: {value}"


@pytest.mark.parametrize(
    "key", ["Hh8sLwQ7rT5yU1iO3pZ2", "bot12:Hh8sLwQ7rT5yU1iO3pZ2", "5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278"]
)
def test_the_key_in_an_address_is_masked_where_an_error_quotes_only_the_path(key):
    secrets = Secrets.only({f"https://hooks.example.com/deployments/gpt-4o-mini-2024-07-18/{key}?wait=true": "HOOK"})
    said = "Max retries exceeded with url: /deployments/gpt-4o-mini-2024-07-18/{}?wait=true"
    assert secrets.mask(said.format(key)) == said.format("[secret:HOOK]")


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("OPENAI_KEY2", "5d41402abc4b2a76b9719d911017c592", True),
        ("STRIPE_SK", "5d41402abc4b2a76b9719d911017c592", True),
        ("DBPASS", "Tr0ub4dorZq81", True),
        ("UPSTREAM", "Basic YW5uOmh1bnRlcjIy", True),
        ("GITHUB_SHA", "5d41402abc4b2a76b9719d911017c592", False),
        ("KEYBOARD", "united-kingdom", False),
        ("PLAN", "Basic monthly", False),
    ],
)
def test_a_variable_is_known_for_a_secret_by_its_name_and_its_value(monkeypatch, name, value, is_masked):
    monkeypatch.setenv(name, value)
    assert Secrets().mask(value) == (f"[secret:{name}]" if is_masked else value)
