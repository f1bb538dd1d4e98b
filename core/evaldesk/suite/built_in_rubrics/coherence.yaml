# Does the reply hang together?
question: >-
  How easily can a reader follow the output from start to end? Judge its order, its logic and its consistency
  with itself, not whether it is true. A short output can be fully coherent.
scale:
  1: It cannot be followed
  2: It contradicts itself, or jumps about so that its point is lost
  3: Its point can be found, but the reader must reorder it or fill gaps
  4: It is easy to follow, with a small lapse
  5: Each part follows from the one before, and none conflicts with another
pass_at: 4
