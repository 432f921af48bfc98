description: A small model for your own files, in about ten minutes on two cores.
# nmt train cpu --train corpus.de corpus.en
vocab: {size: 4000}
model: {width: 128, encoder_layers: 1, decoder_layers: 1, dropout: 0.1, word_dropout: 0.05}
optimizer: {learning_rate: 8e-3, warmup: 100, average: 0.99}
training: {steps: 3200, epochs: 60, batch_tokens: 1536}  # whichever comes first
