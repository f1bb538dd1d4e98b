def get_assert(output, context):
    return output == output[::-1]


def at_most(output, context):
    fits = len(output.split()) <= context["config"]["words"]
    return {"pass": fits, "score": float(fits), "reason": "Counted the words"}
