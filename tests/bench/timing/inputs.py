"""Seeded cases and answers of many lengths, shapes and scripts, and projects made of them."""

import random

from timing.measure import Place

GATE_EXITS = (0, 1, 3, 4)
GROUPS = ("nominal", "edge", "adversarial", "billing", "multilingual")
PHRASES = (
    *("your order", "the refund", "has shipped", "was cancelled", "on Tuesday", "within 5 days", "please confirm"),
    *(
        "größere Bestellung",
        "配送は明日です",
        "déjà payé",
        '"express"',
        "€12.50,",
        "see [terms]",
        "thanks 🙂",
        "and.\n",
    ),
)
SUITE = """\
target: {python: agent.py:answer}
judge: {python: agent.py:judge}
checks: [{contains: ticket}, {regex: 'T-\\d+'}, {max_length: 400000}]
rubrics: [helpful]
cases: %s
"""
AGENT = """\
import zlib
BREAKS = %r

def answer(question):
    text = str(question)
    n = zlib.crc32(text.encode())
    ending = ["no idea", "ticket unknown", "sorry, ticket T-1"][n %% 3] if BREAKS and n %% 20 == 0 else f"ticket T-{n}"
    calls = [{"name": "find_order", "arguments": {"id": n}}] * (n %% 3)
    return {"output": f"About {text} {ending}", "tool_calls": calls}

def judge(rubric, sample):
    return {"verdict": "fail" if "sorry" in sample["output"] else "pass", "reason": "It apologises, or it does not."}
"""


def prose(rng, phrases):
    return " ".join(rng.choice(PHRASES) if rng.random() < 0.7 else f"item{rng.randrange(9999)}" for _ in range(phrases))


def cases(count):
    rng = random.Random(count)
    for n in range(count):
        question = f"Question {n}: {prose(rng, int(rng.lognormvariate(2.2, 0.8)))}".strip()
        yield {"id": f"case-{n:06}", "group": rng.choice(GROUPS), "input": question, "tags": f"t{n % 17}"}


def marker(case_id):
    """Starts both of a case's outputs, with an ending of their own so that no fold hides it."""
    return f"reply{case_id.removeprefix('case-')}"


def recorded(count, name, phrases=None, labelled=0):
    """The rows of the run `old` or `new`. One case in 20 regresses, and every one of the first 45."""
    rng, edits = random.Random(0), random.Random(name)
    for n, case in enumerate(cases(count)):
        words = prose(rng, phrases or int(rng.lognormvariate(3, 0.7))).split(" ")
        text = " ".join(name if edits.random() < 0.03 else word for word in words)
        broken = name == "new" and (n < 45 or n % 20 == 0)
        ending = ["no idea", "ticket unknown"][n % 2] if broken else f"ticket T-{n}"
        judge = "fail" if n % 11 == 10 and n > 45 else "pass"
        human = ("fail" if n % 13 == 12 else judge) if n >= count - labelled else None
        yield case | {"output": f"{marker(case['id'])}{name} {text} {ending}", "judge": judge, "human": human}


def write_suite(place, name, case_file="cases.jsonl", breaks=False):
    place.write(f"{name}/suite.yaml", SUITE % case_file)
    place.write(f"{name}/rubrics/helpful.yaml", "question: Does the reply resolve the request?\n")
    place.write(f"{name}/agent.py", AGENT % breaks)


def reviewable(folder, count, approved, phrases=None, labelled=0):
    """A project whose suite `shop` has the runs `old` and `new`. One that is complete already is used again."""
    if (folder / ".complete").exists():
        return Place(folder, fresh=False)
    place = Place(folder)
    write_suite(place, "shop")
    place.write_lines("shop/cases.jsonl", cases(count))
    for name in ("old", "new"):
        place.write_lines(f"{name}.jsonl", recorded(count, name, phrases, labelled))
        labels = " --label helpful=human" * bool(labelled)
        place.evaldesk(f"import run {name}.jsonl --suite shop --name {name} --judge helpful=judge{labels}")
        if approved and name == "old":
            place.evaldesk("approve old --reason benchmark")
    place.write(".complete", "")
    return place
