prompts: ['Reply: {{reply}}']
providers:
  - id: openai:chat:gpt-4o-mini
    config: {temperature: 0}
tests:
  - {vars: {reply: '{"a": 1}'}, assert: [{type: is-json}]}
  - {vars: {reply: '{"a": 1'}, assert: [{type: is-json}]}
  - {vars: {reply: plain words}, assert: [{type: not-is-json}]}
  - {vars: {reply: '{"b": 2, "a": 1}'}, assert: [{type: equals, value: {a: 1, b: 2}}]}
  - {vars: {reply: '{"a": true}'}, assert: [{type: equals, value: {a: 1}}]}
  - {vars: {reply: '{"lat": 48.8}'}, assert: [{type: is-json, value: 'file://place.json'}]}
  - {vars: {reply: '{"lat": 120}'}, assert: [{type: is-json, value: 'file://place.json'}]}
  - {vars: {reply: '{"lat": 91}'}, assert: [{type: not-is-json, value: 'file://place.json'}]}
  - {vars: {reply: 'Here: ```{"lat": 1}```'}, assert: [{type: contains-json}]}
  - {vars: {reply: Nothing here}, assert: [{type: contains-json}]}
  - {vars: {reply: 'Only [1, 2]'}, assert: [{type: not-contains-json}]}
  - vars: {reply: 'First {"x": 1}, then {"lat": 2}'}
    assert:
      - type: contains-json
        value: {type: object, required: [lat]}
  - vars: {reply: 'Just {"x": 1}'}
    assert:
      - type: contains-json
        value: {type: object, required: [lat]}
  - {vars: {reply: '<order><id>81</id></order>'}, assert: [{type: is-xml}]}
  - {vars: {reply: '<order><id>81</order>'}, assert: [{type: is-xml}]}
  - {vars: {reply: 'Here: <order/>'}, assert: [{type: not-is-xml}]}
