"""Token ids in, token ids out: beam search, sampling and constraints, over any `Stepper`.

R is the number of live hypotheses, or rows.
"""
