"""Metrics and significance."""

METRIC_TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "chrf++": "chrF++",
    "ter": "TER",
    "accuracy": "Accuracy",
    "ser": "SER",
}
DEFAULT_METRICS = ("bleu", "chrf")
WORD_METRICS = ("accuracy", "ser")
# The scores that can choose a best model, as a sentence names them.
SCORE_NAMES = {"bleu": "BLEU", "chrf": "chrF", "accuracy": "accuracy"}
