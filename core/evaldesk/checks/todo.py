"""A check that has yet to be written, and so is always an error."""

from evaldesk.checks.spec import Check, Observed
from evaldesk.files.specs import Text
from evaldesk.records.samples import Answer


class Todo(Check):
    todo: Text

    def test(self, answer: Answer) -> Observed:
        raise ValueError(f'write a check in place of this "todo", or remove it: {self.todo}')
