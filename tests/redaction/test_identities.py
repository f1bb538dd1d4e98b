import time

import pytest

from evaldesk.redaction.personal import kinds_in
from evaldesk.redaction.placeholders import Redactor
from support.suites import scripted_suite, write


@pytest.mark.parametrize(
    ("given", "redacted"),
    [
        ("at 14 Elm Street, Leeds LS1 4AB, thanks", "at [address-1], thanks"),
        ("1600 Pennsylvania Ave, Apt 4, Washington, DC 20500.", "[address-1]."),
        ("i live at 22 baker street now", "i live at [address-1] now"),
        ("au 12 rue de la Paix, 75002 Paris", "au [address-1]"),
        ("Hauptstraße 5, 10115 Berlin", "[address-1]"),
        ("en Calle de Alcalá, 42", "en [address-1]"),
        ({"address1": "975 Sunset", "city": "Austin"}, {"address1": "[address-1]", "city": "Austin"}),
        ("it is 078-05-1120.", "it is [identity-1]."),
        ("my SSN is 078051120, yes 078051120", "my SSN is [identity-1], yes [identity-1]"),
        ("Passport number: X1234567", "Passport number: [identity-1]"),
        ("AB 12 34 56 C and 12345678Z", "[identity-1] and [identity-2]"),
        ("born 1984-03-02", "born [birth-1]"),
        ("My date of birth is March 2nd, 1984.", "My date of birth is [birth-1]."),
        ("née le 2 mars 1984", "née le [birth-1]"),
        ({"dob": "1984-03-02", "date": "2027-03-02"}, {"dob": "[birth-1]", "date": "2027-03-02"}),
    ],
)
def test_what_is_found(given, redacted):
    assert Redactor().redact(given) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "Order 12345678A ships on 2027-03-02",
        "It is a 2 hour drive, and 3 Gold members came this way",
        "Via Chicago 2 flights remain",
        "Your passport is valid until 2031",
        "A stubborn bug since 2026-01-02",
    ],
)
def test_what_is_left(text):
    assert Redactor().redact(text) == text


def test_no_pii_judges_as_it_did():
    assert kinds_in("Our shop is at 14 Elm Street. Come to [address-1].") == []


@pytest.mark.parametrize("piece", ["1 Aa ", "1", "born ", "SSN 1 ", "A1-", "Aa"])
def test_time_is_linear(piece):
    start = time.process_time()
    Redactor().redact(piece * 10_000 + "1")
    assert time.process_time() - start < 3


@pytest.mark.parametrize("source", ["monday", "traces.jsonl"])
def test_production_text_enters_a_suite_unread_only_with_a_flag(cli, source):
    folder = scripted_suite(cases=1)
    write(".", {"traces.jsonl": '{"id": "t1", "input": "I am Jane Roe, SSN 078-05-1120", "output": "no"}\n'})
    cli("import", "traces", "traces.jsonl", "--suite", folder, "--name", "monday")
    for options in [], ["--json"]:
        assert "--yes" in cli("import", "cases", source, "--suite", folder, *options, exit=2).stderr
    assert "Jane" not in (folder / "suite.yaml").read_text()
    cli("import", "cases", source, "--suite", folder, "--yes")
    assert "I am Jane Roe, SSN [identity-1]" in (folder / "suite.yaml").read_text()
