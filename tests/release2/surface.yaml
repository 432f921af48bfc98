# What release 2 added to release 1's public surface. Later releases may add to it, so nothing here is ever edited.

names: [
  Translator, Translation, MemoryMatch, PairScore, train, TrainingResult, Sample, evaluate, Evaluation,
  MetricResult, LengthBand, WeakSentence, UsageError, RunError, Stopped]
Translation: [
  text, score, pieces, log_probabilities, source_pieces, alignment, attention_by_part, confidence, warnings, match]
MemoryMatch: [source, target, score]

# Each has its default, and a value that changes the result under the other options.
options:
  raw: {default: false, other: true}
  memory: {default: [], other: [memory.tsv]}
  protect_pattern: {default: [], other: ["Eier"]}
  encoding: {default: utf-8, other: cp1252, under: {memory: memory.tsv}}

flags:
  translate: {--memory: 1, --protect-pattern: 1, --raw: 0}
  eval: {--tag: 1, --raw: 0, --robustness: 0}

settings:
  training: {copy_share: 0.42, phrase_share: 0.2}
  validation: {raw: false}

json:
  translate:
    line: int
    translations: [{text: str, alignment: str, confidence: float, warnings: {unseen_characters: str}}]
    match: {source: str, target: str, score: float}
  eval:
    robustness:
      bleu: {
        clean: float, upper: float, lower: float, title: float, nfd: float, odd_spaces: float, no_stop: float,
        joined: float}
      numbers: &kept {kept: int, total: int}
      names: *kept
