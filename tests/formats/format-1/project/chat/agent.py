import os

CALL = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"id": 81}'}}
TALK = [
    {"role": "system", "content": "Be kind. " * 200},
    {"role": "user", "content": "talk"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "shipped"},
    {"role": "assistant", "content": "Your order has shipped."},
]


def answer(input):
    if input == "talk":
        return {"output": TALK[-1]["content"], "messages": TALK}
    said = {"plain": os.environ.get("PLAIN", "Your order is fine."), "terse": "order", "long": "An order. " * 300}
    return {"output": said[input], "tool_calls": []}
