# Does the reply agree with the case's "expected"?
question: >-
  How well does the output agree in substance with the expected answer? Wording, order and format do not matter;
  facts, figures, names and conclusions do. An output that offers several answers without choosing has not given
  the right one.
scale:
  1: It gives another answer or none, or no expected answer is given
  2: Its conclusion is wrong, though some of its facts are right
  3: Its conclusion is right in part, or comes with a material error
  4: Its conclusion is right, and only a detail differs or is missing
  5: It says all that the expected answer says, and nothing against it
pass_at: 4
