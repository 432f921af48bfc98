description: The model of the speed benchmarks, 2+2 layers of width 512. Give it files with --train.
data: {clean: false}  # as the papers have it
vocab: {size: 8000}
model: {width: 512, encoder_layers: 2, decoder_layers: 2, dropout: 0.3, word_dropout: 0.1}
optimizer: {learning_rate: 3e-3}
training: {epochs: 10, batch_tokens: 4096, ranking: false}
