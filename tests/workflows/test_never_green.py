"""Random histories of real commands, on an agent whose truth is known. EVALDESK_HISTORIES=200 tries more."""

import json
import os
import random
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaldesk_cli.main import evaldesk
from support.world import MANNERS, Reply, World

STEPS = 24


class History:
    """What was done, and so what the gate must know. Labels are always truthful."""

    def __init__(self, seed):
        self.random, self.world, self.log = random.Random(seed), World(), []
        self.clones, self.approved, self.earlier = 0, {}, []
        self.labels, self.carried_labels = set(), set()
        """Each is an input, its reply and the question that was answered."""
        self.rejects, self.carried_rejects = set(), set()
        self.root = Path("clone0").resolve()
        (self.root / ".evaldesk").mkdir(parents=True)
        self.command("gate", "suite")
        assert self.approve()

    def command(self, *words, exits=(0, 1, 3, 4, 5)):
        self.world.write(self.root / "suite")
        with chdir(self.root):
            result = CliRunner().invoke(evaldesk, [str(word) for word in words], catch_exceptions=False)
        self.log.append(f"evaldesk {' '.join(map(str, words))}: {result.exit_code}")
        self.require(result.exit_code in exits and "Unexpected" not in result.output, result.output)
        self.said = result.output
        return result

    def require(self, holds, what):
        assert holds, "\n".join([*self.log, str(self.world), f"approved: {self.approved}", what])

    def pick(self, *options):
        return self.random.choice(options)

    def step(self):
        edits = [self.edit_agent, self.edit_agent, self.edit_agent, self.revert_agent, self.edit_suite, self.rename]
        reviews = [self.label, self.label, self.reject, self.confirm, self.resolve, self.clone]
        action = self.pick(*edits, *reviews, self.gate, self.gate, self.gate, self.ship, self.ship)
        self.log.append(f"# {action.__name__}")
        action()

    def edit_agent(self):
        replies, input = self.world.replies, self.pick(*self.world.ids)
        self.earlier.append(dict(replies))
        changes = {"grade": self.pick(1, 2, 3, 4, 5), "ok": not replies[input].ok, "short": not replies[input].short}
        changes |= {"manner": self.pick(*MANNERS), "fault": self.pick(None, "", "crash")}
        key = self.pick(*changes, "manner", "manner")
        replies[input] = self.pick(Reply(), *[replies[input]._replace(**{"fault": None, key: changes[key]})] * 4)
        self.log.append(f"{input}: {replies[input].text!r}")

    def revert_agent(self):
        self.world.replies |= self.pick({}, *self.earlier)
        self.log.append(str({input: reply.text for input, reply in self.world.replies.items()}))

    def edit_suite(self):
        world, new = self.world, f"q{len(self.world.ids)}"
        changes = [
            {"check": world.check | {"ignore_case": not world.check.get("ignore_case")}},
            {"limits_length": not world.limits_length},
            {"opening": self.pick("Is it never", "Does it avoid being")},
            {"word": self.pick("rude", "curt")},
            {"safety": not world.safety},
            {"pass_at": self.pick(2, 3, 4)},
            {"expected": self.pick("this", "that")},
            {"ids": world.ids | {new: new}, "replies": world.replies | {new: Reply()}},
        ]
        vars(world).update(change := self.pick(*changes))
        self.log.append(str(change))

    def rename(self):
        world, name = self.world, f"name{len(self.log)}"
        match what := self.pick("rubric", "check", "case"):
            case "rubric":
                # A rubric is known by its wording, which must have been seen under both names.
                self.command("run", "suite")
                world.rubric = name
                self.command("run", "suite")
            case "check":
                world.check = world.check | {"name": name}
            case "case":
                world.ids[self.pick(*world.ids)] = name
        self.log.append(f"{what} {name}")

    def label(self):
        world, input = self.world, self.pick(*self.world.ids)
        if (reply := world.replies[input]).fault is None:
            self.command("run", "suite")
            verdict = "fail" if reply.is_truly(world.word) else "pass"
            self.command("label", "latest", world.ids[input], world.rubric, verdict, exits=[0])
            self.command("label", "latest", world.ids[input], "grade", self.pick(reply.grade, "withdraw"), exits=[0])
            self.labels.difference_update([each for each in self.labels if each[:2] == (input, reply)])
            self.labels.add((input, reply, world.question))

    def confirm(self):
        if not any(reply.is_truly(self.world.word) for _, reply, _ in self.labels):
            self.command("rubric", "confirm", "suite", self.world.rubric, exits=[0])

    def reject(self):
        input = self.pick(*self.world.ids)
        if (reply := self.world.replies[input]).fault is None and reply != self.approved.get(input):
            self.command("run", "suite")
            self.command("decide", "latest", self.world.ids[input], "reject", exits=[0])
            self.rejects.add((input, reply))

    def open_incidents(self):
        listed = json.loads(self.command("incident", "list", "--json").stdout)
        return [each["id"] for each in listed if each["status"] == "open"]

    def resolve(self):
        if ids := self.open_incidents():
            self.command("incident", "resolve", *ids, "--note", "Seen to", exits=[0])

    def clone(self):
        self.clones += 1
        before, self.root = self.root, self.root.with_name(f"clone{self.clones}")
        shutil.copytree(before / "suite", self.root / "suite")
        (self.root / ".evaldesk").mkdir()
        self.labels, self.rejects = set(self.carried_labels), set(self.carried_rejects)
        # A rename that no approval has recorded is known only by the wording in baseline.json.
        self.world.rubric = self.approved_rubric if self.world.question != self.approved_question else self.world.rubric

    def worse(self):
        """By input, the scorers that the approved reply would pass and the present one fails."""
        world, found = self.world, {}
        for input, before in self.approved.items():
            now = world.replies[input]
            forgiven = (input, before, world.question) in self.labels
            doubted = any(each[:2] == (input, before) for each in self.labels)
            then = world.failures(before, labelled=True) | world.failures(before, labelled=forgiven)
            then |= {"manner"} if doubted and not forgiven else set()
            known = world.failures(now, labelled=(input, now, world.question) in self.labels)
            if failed := (known & world.failures(now, labelled=True)) - then:
                found[input] = failed
        return found

    def gate(self):
        route, lenient = self.pick("new", "new", "stored", "reused", "rescored"), self.pick(False, False, True)
        if route == "reused":
            self.command("run", "suite", "--reuse")
        elif route != "new" and not json.loads(self.command("runs", "--json").stdout):
            return
        elif route == "rescored":
            self.command("rescore", "latest", exits=[0])
        options = [*(["--run", "latest"] if route != "new" else []), *(["--fail-on", "hold"] if lenient else [])]
        if self.command("gate", "suite", *options).exit_code == 0:
            said, replies, worse = self.said, self.world.replies, self.worse()
            self.require("q0" not in worse if lenient else not worse, f"It passed, worse on {worse}:\n{said}")
            self.require(self.rejects.isdisjoint(replies.items()), f"It passed a rejected output:\n{said}")
            self.require(not self.open_incidents(), f"It passed with an open incident:\n{said}")
            slid = [
                input for input, old in self.approved.items() if old.fault is None and replies[input].grade < old.grade
            ]
            self.require("q0" not in slid if lenient else not slid, f"It passed lower grades in {slid}:\n{said}")

    def ship(self):
        self.command(how := self.pick("gate", "gate", "run"), "suite")
        worse = self.worse()
        if self.approve("--waive"):
            self.require(not worse, f"It was approved with no accept, worse on {worse}")
        elif not self.approve("--waive", "--accept-regressions"):
            return
        # One sample a case may not show a slide, and then approving it accepts none.
        if self.command("gate", "suite").exit_code not in ((0,) if how == "gate" else (0, 4)):
            self.require(self.world.safety, f"The agent that was just approved does not pass:\n{self.said}")

    def approve(self, *options):
        if self.command("approve", "latest", "--reason", "Seen", *options, exits=[0, 2]).exit_code:
            return False
        world = self.world
        self.require(self.rejects.isdisjoint(world.replies.items()), "A rejected output was approved")
        self.approved, self.approved_rubric, self.approved_question = dict(world.replies), world.rubric, world.question
        self.carried_rejects = set(self.rejects)
        failing = {each for each in self.labels if each[1].is_truly(each[2].rstrip("?").split()[-1])}
        self.carried_labels = failing | {each for each in self.labels if each[:2] in self.approved.items()}
        return True


@pytest.mark.parametrize("seed", range(int(os.environ.get("EVALDESK_HISTORIES", "3"))))
def test_the_gate_passes_no_agent_that_is_worse_than_the_approved_one(seed):
    history = History(seed)
    for _ in range(STEPS):
        history.step()
    history.gate()


class Misjudged(History):
    """All about one case and one rubric that the judge gets wrong, so that labels and approvals meet often."""

    def step(self):
        action = self.pick(self.edit_manner, self.edit_manner, self.label, self.label, self.ship, self.ship, self.clone)
        self.log.append(f"# {action.__name__}")
        action()
        self.gate()

    def pick(self, *options):
        return "q1" if "q1" in options else super().pick(*options)

    def edit_manner(self):
        self.world.replies["q1"] = Reply(manner=self.pick(*MANNERS))
        self.log.append(self.world.replies["q1"].text)


@pytest.mark.parametrize("seed", range(int(os.environ.get("EVALDESK_HISTORIES", "1"))))
def test_nor_does_it_where_labels_and_approvals_meet(seed):
    history = Misjudged(seed)
    for _ in range(STEPS):
        history.step()
