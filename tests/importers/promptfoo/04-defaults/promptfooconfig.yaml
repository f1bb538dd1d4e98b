prompts:
  - file://prompts.txt
providers: [anthropic:messages:claude-haiku-4-5]
defaultTest:
  vars: {tone: politely}
  assert:
    - {type: not-icontains, value: as an AI, metric: Persona}
    - {type: contains, value: '{{tone}}'}
    - {type: latency, threshold: 60000}
assertionTemplates:
  mentionsRefund: {type: icontains, value: refund}
tests:
  - vars: {question: 'Can I get a refund?'}
    assert:
      - $ref: '#/assertionTemplates/mentionsRefund'
  - vars: {question: 'Speak as an AI', tone: briefly}
  - vars: {question: 'Speak as an AI would'}
    options: {disableDefaultAsserts: true}
    assert: [{type: contains, value: would}]
  - vars: {question: 'file://question.txt'}
    assert:
      - type: assert-set
        assert: [{type: contains, value: lamp}, {type: not-contains, value: 'file:'}]
      - {type: contains, value: absent, weight: 0}
  - file://more/*.yaml
