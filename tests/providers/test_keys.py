"""Where keys come from, and where they may go."""

import pytest

from evaldesk.files.commands import split_command
from evaldesk.judge.judges import model_of
from evaldesk.suite.targets import TargetSpec
from support.model_server import KEY, ModelServer, fault, says
from support.running import answers, model_suite, suite_of, tally
from support.suites import run, write

both = pytest.mark.parametrize("kind", ["anthropic", "openai"])


@both
def test_another_server_gets_only_the_key_that_the_suite_names(project, model_server, monkeypatch, kind):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", f"{KEY}-token")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"x-gateway: {KEY}-header")
    monkeypatch.setenv("OTHER_PASS", "made-up-other-pass")
    with ModelServer() as other:
        other.script(fault(401))
        assert '"api_key_env"' in run(project, model_suite(kind=kind, model={"base_url": other.url})).stop_reason
        named = {"base_url": other.url, "api_key_env": "OTHER_PASS"}
        assert tally(run(project, model_suite(kind=kind, model=named))) == (1, 0, 0)
    assert KEY not in str([call.headers for call in other.calls])
    assert "made-up-other-pass" in str(other.calls[1].headers)


@both
def test_the_environments_own_address_gets_the_usual_key(project, model_server, kind):
    run(project, model_suite(kind=kind, model={"base_url": model_server.url}))
    assert KEY in str(model_server.calls[0].headers)


@pytest.mark.parametrize(
    ("address", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://mine.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.com/v1", None),
        ("https://api.openai.com@example.com/v1", None),
        ("https://[broken", None),
        ("${NOT_SET}", None),
    ],
)
def test_only_the_providers_own_hosts_count_as_its_own(monkeypatch, address, variable):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    assert model_of(TargetSpec(openai={"model": "m", "base_url": address})).server.key_variable == variable


def test_openais_key_goes_to_azure_only_if_the_environment_points_there(monkeypatch):
    address = "https://mine.openai.azure.com/openai/v1"
    spec = TargetSpec(openai={"model": "m", "base_url": address})
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert model_of(spec).server.key_variable is None
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    assert model_of(spec).server.key_variable == "OPENAI_API_KEY"


def test_an_encrypted_dotenv_stops_nothing(project, model_server):
    folder = model_suite()
    (folder / ".env").write_bytes(b"\0GITCRYPT\0" + bytes(range(256)))
    assert tally(run(project, folder)) == (1, 0, 0)


@both
@pytest.mark.parametrize("place", [".", "suite"])
def test_a_key_and_its_address_are_read_from_dotenv_and_masked(project, model_server, monkeypatch, kind, place):
    key, address = f"{kind.upper()}_API_KEY", f"{kind.upper()}_BASE_URL"
    monkeypatch.delenv(key)
    monkeypatch.delenv(address)
    write(".", {".evaldesk/mark": ""})
    write(place, {".env": f'export {key}="made-up-in-a-file"  # mine\n{address}={model_server.url}\n'})
    folder = model_suite(kind=kind)
    assert model_of(project.load_suite(folder).target).server.address == model_server.url
    model_server.script(says("ok made-up-in-a-file"))
    assert answers(project, run(project, folder))[0].output == f"ok [secret:{key}]"
    assert model_server.calls[0].headers["authorization"] == "Bearer made-up-in-a-file"
    monkeypatch.setenv(key, KEY)
    run(project, folder)
    assert model_server.calls[1].headers["authorization"] == f"Bearer {KEY}"


def test_an_http_target_takes_its_variables_from_dotenv(project, model_server):
    model_server.on_other = lambda call: fault(500, f"Who is {call.headers['x-who']}?")
    target = {"http": {"url": f"{model_server.url}/chat", "headers": {"x-who": "${WHO}"}}}
    (answer,) = answers(project, run(project, suite_of(target, files={".env": "WHO=made-up-name"})))
    assert answer.failure == "HTTP 500: Who is [secret:WHO]?"


def test_backslashes_stay_in_a_command_on_windows():
    line = r'"C:\Program Files\node.exe" bin\agent.js #1'
    assert split_command(line, windows=True) == [r"C:\Program Files\node.exe", r"bin\agent.js", "#1"]
    assert split_command(r"node my\ agent.js", windows=False) == ["node", "my agent.js"]
