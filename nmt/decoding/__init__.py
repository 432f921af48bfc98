"""From a trained model to translations.

`translator` turns lines into requests and hypotheses back into text. `search` is the beam search, over any
`Stepper`. `gpu_search` is the same search as CUDA graphs. R is the number of live hypotheses, or rows.
"""
