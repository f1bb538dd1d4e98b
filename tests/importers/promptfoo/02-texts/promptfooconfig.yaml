prompts: ['{{say}}']
providers:
  - id: openai:chat:gpt-4o-mini
    config: {temperature: 0}
tests:
  - {vars: {say: Paris}, assert: [{type: equals, value: Paris}]}
  - {vars: {say: 'Paris '}, assert: [{type: equals, value: Paris}]}
  - {vars: {say: paris}, assert: [{type: not-equals, value: Paris}]}
  - {vars: {say: 'Reply: 42'}, assert: [{type: equals, value: 42}]}
  - {vars: {say: Dear Robin}, assert: [{type: starts-with, value: Dear}]}
  - {vars: {say: ' Dear Robin'}, assert: [{type: starts-with, value: Dear}]}
  - {vars: {say: Sorry about that}, assert: [{type: not-starts-with, value: Sorry}]}
  - {vars: {say: red and blue}, assert: [{type: contains-all, value: [red, blue]}]}
  - {vars: {say: red and green}, assert: [{type: contains-all, value: [red, blue]}]}
  - {vars: {say: red and grey}, assert: [{type: not-contains-all, value: [red, blue]}]}
  - {vars: {say: RED only}, assert: [{type: icontains-any, value: [red, blue]}]}
  - {vars: {say: BLUE only}, assert: [{type: contains-any, value: [red, blue]}]}
  - {vars: {say: Blue it is}, assert: [{type: not-icontains-any, value: 'red, blue'}]}
  - {vars: {say: Ticket T-12345}, assert: [{type: regex, value: 'T-\d{5}$'}]}
  - {vars: {say: Ticket T-١٢٣٤٥}, assert: [{type: regex, value: 'T-\d{5}'}]}
  - {vars: {say: LINE done}, assert: [{type: regex, value: 'done$'}]}
  - {vars: {say: It costs $5}, assert: [{type: not-regex, value: '[$]\d'}]}
  - {vars: {say: kitten}, assert: [{type: levenshtein, value: sitting, threshold: 3}]}
  - {vars: {say: mitten}, assert: [{type: levenshtein, value: sitting, threshold: 2}]}
  - {vars: {say: one two three}, assert: [{type: word-count, value: 3}]}
  - {vars: {say: one two three four}, assert: [{type: word-count, value: {min: 1, max: 3}}]}
  - {vars: {say: one}, assert: [{type: not-word-count, value: {min: 2}}]}
