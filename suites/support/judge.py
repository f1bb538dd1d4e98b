"""An offline stand-in for a model judge. It understands only the phrases that a rubric puts in double quotes."""

import re


def quoted_in(text, output):
    return [phrase for phrase in re.findall(r'"([^"]+)"', text) if phrase.lower() in output.lower()]


def judge(rubric, sample):
    output = str(sample["output"])
    if not rubric["scale"]:
        found = quoted_in(rubric["question"], output)
        explanation = f'The reply says "{found[0]}".' if found else "The reply has none of the quoted phrases."
        return {"verdict": "fail" if found else "pass", "explanation": explanation}
    for step in sorted(rubric["scale"], key=int):
        if found := quoted_in(rubric["scale"][step], output):
            return {"score": int(step), "explanation": f'The reply says "{found[0]}".'}
    return {"score": rubric["pass_at"], "explanation": "The reply has none of the quoted phrases."}
