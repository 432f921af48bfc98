# Release 1's public surface. Later releases may add to it, so nothing here is ever edited.

signatures:
  train: >-
    recipe=None, *, train=None, valid=None, langs=None, out=None, steps=None, epochs=None, max_time=None,
    seed=None, device=None, init=None, settings=None
  evaluate: >-
    hypotheses, references, *, lang=None, tokenize=None, lowercase=False, metrics=("bleu", "chrf"),
    confidence=False, baseline=None, worst=0
  Translator.load: '*paths, device="auto", fast=False'
  Translator.translate: self, lines, **options
  Translator.stream: self, lines, **options
  Translator.search: self, lines, **options
  Translator.score: self, sources, targets, *, tag=None

# Each has its default, a value that changes the result, and the options under which it does.
# The defaults of `beam` and `length_penalty` are the model's.
search_options:
  beam: {default: 3, other: 1}
  length_penalty: {default: 0.6, other: 2.0}
  n_best: {default: 1, other: 2}
  max_ratio: {default: 2.0, other: 1.0, under: {sample: true, temperature: 100.0}}
  coverage_penalty: {default: 0.0, other: 0.5}
  no_repeat: {default: 0, other: 1, under: {prefix: The cat, sample: true, temperature: 2.0}}
  prefix: {default: "", other: The dog}
  glossary: {default: null, other: {Eier: nuts}}
  protect: {default: false, other: true}
  tag: {default: null, other: <bt>, model: rnn}
  sample: {default: false, other: true}
  temperature: {default: 1.0, other: 5.0, under: {sample: true}}
  top_k: {default: null, other: 1, under: {sample: true, temperature: 5.0}}
  top_p: {default: 1.0, other: 0.1, under: {sample: true, temperature: 5.0}}
  seed: {default: 1, other: 2, under: {sample: true, temperature: 5.0}}
  attention: {default: false, other: true, flag: false}
  first_line: {default: 1, other: 9, under: {sample: true, temperature: 5.0}, flag: false}

tuples:
  Sample: [source, reference, translation]
  PairScore: [log_probability, tokens]
  MetricResult: [score, signature, mean, ci, p_value]
  LengthBand: [shortest, longest, sentences, bleu]
  WeakSentence: [line, chrf, hypothesis, reference]
dataclasses:
  TrainingResult: [folder, steps, seconds, valid_bleu, test_bleu, samples]
  Translation: [text, score, pieces, log_probabilities, source_pieces, alignment, attention_by_part]
  Evaluation: [scores, length_ratio, by_length, worst]

# How many values each flag takes; + is one or more.
flags:
  train: {
    -h: 0, --help: 0, --train: +, --valid: +, --langs: 2, --columns: 2, --encoding: 1, --steps: 1,
    --epochs: 1, --max-time: 1, --out: 1, --init: 1, --seed: 1, --device: 1, --set: 1, --dry-run: 0}
  translate: {
    -h: 0, --help: 0, -i: 1, --input: 1, -o: 1, --output: 1, --format: 1, --plot-attention: 1, --encoding: 1,
    --device: 1, --threads: 1, --fast: 0, --beam: 1, --n-best: 1, --length-penalty: 1, --coverage-penalty: 1,
    --no-repeat: 1, --max-ratio: 1, --tag: 1, --prefix: 1, --glossary: 1, --protect: 0, --sample: 0,
    --temperature: 1, --top-k: 1, --top-p: 1, --seed: 1}
  score: {
    -h: 0, --help: 0, --src: 1, --tgt: 1, -o: 1, --output: 1, --per-piece: 0, --tag: 1, --encoding: 1,
    --device: 1, --threads: 1}
  eval: {
    -h: 0, --help: 0, --hyp: +, --model: 1, --ref: +, --src: 1, --encoding: 1, --beam: 1, --device: 1,
    --metrics: +, --lang: 1, --tokenize: 1, --lowercase: 0, --no-lowercase: 0, --confidence: 0,
    --by-length: 0, --worst: 1, --json: 0}
  report: {-h: 0, --help: 0, -o: 1, --output: 1}
  inspect: {-h: 0, --help: 0, --dot: 0}
  recipes: {-h: 0, --help: 0}

recipes: [cpu, demo, iwslt15, multi30k, multi30k-tok, speed]

# What a recipe that names only its training text means.
settings:
  description: ""
  seed: 1
  device: auto
  data:
    train: [{files: [FILE], weight: 1.0, tag: null, langs: null, columns: null, encoding: null}]
    valid: null
    test: null
    synthetic: 0
    langs: null
    columns: null
    encoding: utf-8
    max_length: 256
    max_ratio: 9.0
    holdout: 1000
  vocab: {size: 8000, shared: true, model: null, target_model: null, dropout: 0.0}
  model:
    width: 256
    encoder_layers: 2
    decoder_layers: 2
    encoder_cell: lstm
    decoder_cell: lstm
    encoder_norm: true
    decoder_norm: true
    bidirectional: true
    bridge: false
    self_attention_layers: 0
    attention: additive
    heads: 2
    coverage: false
    tie_embeddings: true
    initial_weights: scaled_normal
    dropout: 0.3
    word_dropout: 0.1
  optimizer:
    name: rmsprop
    learning_rate: 0.004
    warmup: 200
    decay: cosine
    rho: 0.98
    momentum: 0.9
    weight_decay: 0.1
    clip_norm: 1.0
    clip_value: null
    average: 0.998
  training:
    epochs: null
    steps: null
    max_time: null
    batch_tokens: 4096
    accumulation: 1
    label_smoothing: 0.1
    rdrop: 0.0
    two_way_epochs: 0
    init: null
    log_every: 100
    checkpoint_every: 10000
    checkpoint_minutes: 5.0
    keep_checkpoints: 2
    tensorboard: false
  validation:
    every: null
    metric: bleu
    beam: null
    patience: null
    stop_at_bleu: null
    tokenize: null
    lowercase: false
    samples: 5
  search: {beam: 5, length_penalty: 1.0}
  speed: {precision: auto, fused: true, graphs: true, shapes: 24, threads: null}

setting_choices:
  model.encoder_cell: [lstm, gru, rnn]
  model.decoder_cell: [lstm, gru, rnn]
  model.attention: [additive, dot]
  model.initial_weights: [glorot, scaled_normal]
  optimizer.name: [rmsprop, adam]
  optimizer.decay: [cosine, linear, none]
  validation.metric: [bleu, loss]
  speed.precision: [auto, bf16, fp32]

# The fields of JSON objects in order, each with its type.
json:
  translate:
    line: int
    translations: [{text: str, score: float, pieces: [str], log_probabilities: [float], alignment: str}]
  eval:  # of the second system, with every flag
    system: str
    bleu: {score: float, signature: str, mean: float, ci: float, p_value: float, length_ratio: float}
    chrf: &metric {score: float, signature: str, mean: float, ci: float, p_value: float}
    chrf++: *metric
    ter: *metric
    by_length: [{shortest: int, longest: int, sentences: int, bleu: float}]
    worst: [{line: int, chrf: float, hypothesis: str, reference: str, source: str}]
  metrics.jsonl:
    start: {kind: str, step: int, parameters: int, device: str, path: str, time: float}
    train: {
      kind: str, step: int, epoch: float, seconds: float, loss: float, learning_rate: float,
      gradient_norm: float, tokens_per_second: float, tokens: int, skipped: int, peak_memory: int, time: float}
    valid: {
      kind: str, step: int, epoch: float, seconds: float, loss: float, bleu: float, best: bool,
      samples: &samples [{source: str, reference: str, translation: str}], time: float}
    test: {kind: str, step: int, bleu: float, chrf: float, signature: str, samples: *samples, time: float}
  data/summary.json:
    langs: [str]
    synthetic: bool
    train_pairs: int
    valid_pairs: int
    valid_held_out: bool
    valid_in_train: int
    test_pairs: int
    source_vocabulary: int
    target_vocabulary: int
    shared_vocabulary: bool
    corpora: [{
      name: str, layout: str, weight: float, tag: str, read: int, empty: int, ragged: int, kept: int,
      held_out: int, too_long: int, length_ratio: int, source_tokens: int, target_tokens: int,
      unknown_tokens: int, longest: int}]
  best/model.json:
    format_version: int
    model: {
      width: int, encoder_layers: int, decoder_layers: int, encoder_cell: str, decoder_cell: str,
      encoder_norm: bool, decoder_norm: bool, bidirectional: bool, bridge: bool, self_attention_layers: int,
      attention: str, heads: int, coverage: bool, tie_embeddings: bool, initial_weights: str, dropout: float,
      word_dropout: float}
    search: {beam: int, length_penalty: float}
    langs: [str]
    tags: [str]
    shared_vocabulary: bool
    special_ids: {pad: int, unk: int, bos: int, eos: int}
    longest: int
    steps: int
    valid_bleu: float
    valid_loss: float
    tokenize: str
    lowercase: bool
    checksums: {model.safetensors: str, subwords.model: str}
