prompts: ['Reply: {{reply}}']
providers:
  - id: openai:chat:gpt-4o-mini
    config: {temperature: 0}
tests:
  - {vars: {reply: short}, assert: [{type: python, value: len(output) < 10}]}
  - {vars: {reply: rather too long}, assert: [{type: python, value: len(output) < 10}]}
  - {vars: {reply: tiny}, assert: [{type: not-python, value: len(output) < 10}]}
  - {vars: {reply: '{"n": 3}'}, assert: [{type: python, value: 'json.loads(output)["n"] == 3'}]}
  - {vars: {reply: not JSON}, assert: [{type: python, value: 'json.loads(output)["n"] == 3'}]}
  - {vars: {reply: abc}, assert: [{type: python, value: len(output) / 10}]}
  - {vars: {reply: abcd}, assert: [{type: python, value: len(output) / 10, threshold: 0.5}]}
  - vars: {reply: same}
    assert:
      - type: python
        value: |
          if output == context["vars"]["reply"]:
              return {"pass": True, "score": 1, "reason": "Echoed"}
          return False
  - {vars: {reply: level}, assert: [{type: python, value: 'file://words.py'}]}
  - {vars: {reply: lever}, assert: [{type: python, value: 'file://words.py'}]}
  - {vars: {reply: a b c}, assert: [{type: python, value: 'file://words.py:at_most', config: {words: 3}}]}
  - {vars: {reply: a b c d}, assert: [{type: python, value: 'file://words.py:at_most', config: {words: 3}}]}
