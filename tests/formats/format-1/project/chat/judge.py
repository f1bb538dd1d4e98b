def judge(rubric, sample):
    if rubric["scale"]:
        return 5 if len(sample["output"]) > (3 if "all" in rubric["question"] else 10) else 2
    return "rude" not in sample["output"]
