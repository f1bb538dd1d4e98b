"""How much evidence, how large a move and how many samples each of the gate's words takes."""

ALARM = 20
"""Evidence that counts as beyond noise. However long sampling goes on, luck reaches it at most once in so many."""
UNCLEARED = 7
"""Evidence of a fall that still needs a review when sampling ends."""
DOUBT = 2
"""A case whose samples are so much likelier after a move is sampled again."""
MAY_BE_FIXED = 1.3
"""A fix that goes unseen is never protected, so a gain is followed up at a lower ratio than a fall is."""
FAINT = 0.5
"""A case that has yet to pass, or whose numbers have moved, gets a few more samples at so low a ratio."""
CLEAR = 0.05
"""A critical case is sampled until a break is this much less likely than none."""

STEP = 0.1
"""The share of its scale by which a number must move to count. Smaller moves are left to the means."""
NOTABLE = 0.2
"""A rate or number that moved this far counts with less evidence than ALARM, once its samples have run out."""
LARGE = 0.5
"""One that moved this far is regressed or fixed until further samples clear it."""
VERY_LARGE = 0.7
"""Takes the place of LARGE where the samples flatter a move: after a follow-up, or against a thin baseline."""

MOST_SAMPLES, MOST_IF_THIN = 27, 9
SLACK = 1e-9
"""For rounding."""
