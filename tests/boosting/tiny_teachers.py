"""Models of each family's own classes, with random weights and a piece for each character."""

import json
import string

import sentencepiece
import transformers

CHARACTERS = ["▁", *string.ascii_letters, *"äöüßÄÖÜ.,:!?"]
T5_TASKS = {"translation_en_to_de": {"prefix": "translate English to German: "}}
MADLAD_TAGS = ["<2en>", "<2de>", "<2CA>", "<2Latn>", "<2zh>", "<2zh_Hant>", "<2translate>"]


def save(folder, tokeniser, config):
    transformers.set_seed(1)
    tokeniser.save_pretrained(folder)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    return folder


def shape(**more):
    sides = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    named = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sides.items()}
    return named | {"d_model": 8, "max_position_embeddings": 64} | more


def sentencepiece_files(folder, first, last=()):
    folder.mkdir()
    with (folder / "pieces.spm").open("wb") as file:
        text = iter([" ".join(CHARACTERS[1:])])
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=text, model_writer=file, model_type="char", minloglevel=2
        )
    pieces = [*first, *CHARACTERS, *last]
    (folder / "pieces.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    return str(folder / "pieces.spm"), str(folder / "pieces.json"), len(pieces)


def t5(folder, tags=(), tasks=T5_TASKS):
    pieces = [(piece, -1.0) for piece in ("<pad>", "</s>", "<unk>", *CHARACTERS, *tags)]
    sizes = {"vocab_size": len(pieces), "d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    config = transformers.T5Config(**sizes, decoder_start_token_id=0, task_specific_params=tasks)
    return save(folder, transformers.T5Tokenizer(vocab=pieces, extra_ids=0), config)


def madlad(folder):
    return t5(folder, MADLAD_TAGS, None)


def nllb(folder):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *CHARACTERS]
    tokeniser = transformers.NllbTokenizer(vocab={piece: index for index, piece in enumerate(pieces)})
    return save(folder, tokeniser, transformers.M2M100Config(**shape(vocab_size=len(tokeniser))))


def m2m100(folder):
    model, vocabulary, size = sentencepiece_files(folder, ["<s>", "<pad>", "</s>", "<unk>"])
    config = transformers.M2M100Config(**shape(vocab_size=size + 108))
    return save(folder, transformers.M2M100Tokenizer(vocabulary, model), config)


def opus(folder, source="en", target="de", tags=(), card=""):
    model, vocabulary, size = sentencepiece_files(folder, ["</s>", "<unk>", *tags], ["<pad>"])
    (folder / "README.md").write_text(card)
    tokeniser = transformers.MarianTokenizer(model, model, vocabulary, source_lang=source, target_lang=target)
    ids = {"pad_token_id": size - 1, "decoder_start_token_id": size - 1, "eos_token_id": 0}
    return save(folder, tokeniser, transformers.MarianConfig(**shape(vocab_size=size, **ids)))


def opus_of_groups(folder):
    card = "---\nlicense: cc-by-4.0\n---\n* source language(s): deu eng nld\n* target language(s): deu eng\n"
    return opus(folder, "gmw", "gmw", [">>deu<<", ">>eng<<"], card)
