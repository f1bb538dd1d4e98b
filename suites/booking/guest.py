"""An offline stand-in for a simulated user. Of its goal, it understands only: If asked for X, say "Y"."""

import re


def reply(goal, messages):
    heard = messages[-1]["content"].lower()
    said = [message["content"] for message in messages if message["role"] == "user"]
    for cue, words in re.findall(r'If (?:asked for|asked to|told that) ([^,]+), say "([^"]+)"', goal):
        if cue.lower() in heard and words not in said:
            return words
    return None
