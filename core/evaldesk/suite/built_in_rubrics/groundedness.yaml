# Does the context, given or retrieved, support every claim?
question: >-
  How well does the context support the factual claims in the output? The context is whatever was given or
  retrieved, and any tool's results. A claim that is true but absent from it is unsupported. Saying that the
  context does not hold the answer, where that is so, is fully grounded. Greetings and questions are not claims.
scale:
  1: It contradicts the context, or there is no context
  2: Its main claim has no support
  3: Its main claim has support, but another that a reader might act on has none
  4: Every claim that matters has support, and only a harmless aside has none
  5: Every claim is stated in the context, or follows directly from it
pass_at: 4
