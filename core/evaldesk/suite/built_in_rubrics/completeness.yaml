# Does the reply cover every part of the request?
question: >-
  How much of what the input asks for does the output deliver? If an expected answer is given, its points are
  the ones to cover, in any wording. Material that nobody asked for earns nothing.
scale:
  1: It delivers none of it
  2: It delivers a lesser part, and misses the main one
  3: It delivers the main part, but misses another that matters
  4: It delivers all that matters, and misses only a detail
  5: It delivers every part
pass_at: 4
