"""The check of how many words a value has."""

from evaldesk.checks.answers import CountRange
from evaldesk.checks.spec import Observed
from evaldesk.checks.values import Picked, ValueCheck
from evaldesk.records.text import counted
from evaldesk.records.values import Json


class WordCount(ValueCheck):
    word_count: CountRange

    def describe(self, key: str, value: Json, length: int) -> str:
        return f"{key} {self.word_count}"

    def test_value(self, picked: Picked) -> Observed:
        count = len(picked.text.split())
        return count in self.word_count, f"of {counted(count, 'word')}"
