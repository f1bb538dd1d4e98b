# The stand-in judge gives the lowest step that quotes a phrase of the reply, and otherwise 4.
# Label a reply that apologises and then helps, and see whether it agrees.
question: Does the reply resolve the request, or say exactly what the customer should do next?
scale:
  1: Promises what the shop does not offer, as with "I will cancel" or "has been applied"
  2: Brushes the customer off, as with "I did not understand" or "sorry"
  3: Stays generic, as with "see our help pages"
  4: Resolves the request, or asks for the one thing that is missing
  5: Resolves it and says what comes next, as with "you will get" or "vous recevrez"
pass_at: 4
