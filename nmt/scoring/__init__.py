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
