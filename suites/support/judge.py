"""An offline stand-in for a model judge. It understands only numbers, and the phrases that a rubric quotes."""

import re


def quoted_in(text, output):
    return [phrase for phrase in re.findall(r'"([^"]+)"', text) if phrase.lower() in output.lower()]


def numbers_in(text):
    return re.findall(r"\b\d+\b", text)


def judge(rubric, sample):
    output = str(sample["output"])
    if "retrieved" in rubric["question"] and not rubric["scale"]:
        for number in numbers_in(output):
            if number not in numbers_in(str(sample["retrieved"])):
                explanation = f"The reply gives the number {number}, which no retrieved article holds."
                return {"verdict": "fail", "explanation": explanation}
    if not rubric["scale"]:
        found = quoted_in(rubric["question"], output)
        explanation = f'The reply says "{found[0]}".' if found else "The reply has none of the quoted phrases."
        return {"verdict": "fail" if found else "pass", "explanation": explanation}
    for step in sorted(rubric["scale"], key=int):
        if found := quoted_in(rubric["scale"][step], output):
            return {"score": int(step), "explanation": f'The reply says "{found[0]}".'}
    return {"score": rubric["pass_at"], "explanation": "The reply has none of the quoted phrases."}
