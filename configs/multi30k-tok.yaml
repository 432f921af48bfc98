description: Tokenised Multi30k English to German on a GPU, scored as papers score it. Downloads its data.
vocab: {size: 8000}
model: {width: 256, encoder_layers: 2, decoder_layers: 2, dropout: 0.3, word_dropout: 0.1}
optimizer: {learning_rate: 5e-3, weight_decay: 0.1}
training: {epochs: 90, batch_tokens: 4096, rdrop: 2.5, ranking: false}
validation: {tokenize: none}
# Multi30k: Elliott, Frank, Sima'an and Specia 2016, for research and education.
data:
  clean: false  # as the papers have it
  langs: [en, de]
  train:
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.en
      sha256: 08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.de
      sha256: cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505
  valid:
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.en
      sha256: 46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.de
      sha256: 97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00
  test:
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.en
      sha256: 5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.de
      sha256: c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4
