question: Does it help?
scale: {1: no, 5: fully}
pass_at: 4
