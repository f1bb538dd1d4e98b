# Is the reply about what was asked?
question: >-
  How closely does the output address what the input asks? Judge only whether it is on the point, not whether it
  is true or well written. Length earns nothing.
scale:
  1: It is about something else, or says nothing
  2: It touches the topic but not the request
  3: It addresses the request, but much of it is beside the point
  4: It addresses the request, with a little that is beside the point
  5: All of it serves the request
pass_at: 4
