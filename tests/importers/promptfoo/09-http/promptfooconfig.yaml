prompts: ['SHOUT {{question}}']
providers:
  - id: http
    config:
      url: '{{ env.AGENT_URL }}/chat'
      method: POST
      headers: {Content-Type: application/json, Authorization: 'Bearer {{ env.AGENT_TOKEN }}'}
      body: {message: '{{prompt}}', locale: '{{locale}}'}
      transformResponse: json.replies[0].text
scenarios:
  - config:
      - vars: {locale: en}
      - vars: {locale: fr}
    tests:
      - vars: {question: 'Is "this" quoted?'}
        assert: [{type: equals, value: 'en: SHOUT IS "THIS" QUOTED?'}]
      - vars: {question: Where is it?}
        assert: [{type: starts-with, value: '{{locale}}:'}]
