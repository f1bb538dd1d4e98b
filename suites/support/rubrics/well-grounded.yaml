# The stand-in judge checks only that each number in the reply is in an article.
question: >
  Do the retrieved articles support every fact that the reply gives about the shop?
  A reply that gives none passes.
