description: IWSLT 2015 English to Vietnamese on a GPU. Give it the files with --train and --valid.
# nmt train iwslt15 --train train.en train.vi --valid tst2012.en tst2012.vi
data: {clean: false}  # as the papers have it
vocab: {size: 8000}
model: {width: 512, encoder_layers: 2, decoder_layers: 2, dropout: 0.2, word_dropout: 0.1}
optimizer: {learning_rate: 3e-3, weight_decay: 0.1}
training: {epochs: 24, batch_tokens: 8192, rdrop: 2.5, ranking: false}
validation: {tokenize: none}
