"""The ids that every vocabulary reserves, and the one tag that means the same in every run."""

PAD, UNK, BOS, EOS = range(4)
BACK_TRANSLATED = "<bt>"
