description: Learns a synthetic English-German grammar in under a minute, with no files and no network.
data: {synthetic: 6000}
vocab: {size: 800}
model: {width: 64, encoder_layers: 1, decoder_layers: 1, dropout: 0, word_dropout: 0}
optimizer: {learning_rate: 1e-2, warmup: 50, average: 0.95}
training: {steps: 450, batch_tokens: 512, log_every: 50, ranking: false}
validation: {every: 150}
