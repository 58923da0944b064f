"""A model and a tokenizer of each family, and what transformers makes of a conversation with them."""

from itertools import product
from string import ascii_lowercase
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from ..export import seeded
from ..samples import SENTENCE

SPECIAL = ["<pad>", "<s>", "</s>", "<turn>"]
TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<turn>{{ message.role }}\n{{ message.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)
ANSWER_TOKENS = 12
COMMON = {"vocab_size": 384, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "initializer_range": 0.2}
LAYERS = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
FAMILIES: dict[str, dict[str, Any]] = {
    "llama": LAYERS,
    "qwen2": LAYERS,
    "qwen3": LAYERS | {"head_dim": 32},
    # The conversation is longer than the window.
    "gemma3_text": LAYERS
    | {
        "head_dim": 16,
        "query_pre_attn_scalar": 16,
        "num_hidden_layers": 6,
        "sliding_window": 24,
        "tie_word_embeddings": False,
    },
    "phi": LAYERS | {"num_key_value_heads": 4},
    "phi3": LAYERS | {"original_max_position_embeddings": 512},
    "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": 512},
    "t5": {
        "d_model": 64,
        "d_kv": 16,
        "d_ff": 96,
        "num_layers": 2,
        "num_heads": 4,
        "decoder_start_token_id": 0,
        "tie_word_embeddings": False,
    },
}


def _byte_level() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=380, special_tokens=SPECIAL, initial_alphabet=alphabet)
    tokenizer.train_from_iterator([SENTENCE], trainer)
    return tokenizer


def _sentence_pieces() -> Tokenizer:
    """A word's first piece holds the space before it, which decoding drops at the start of a text."""
    tokenizer = Tokenizer(models.BPE(unk_token="<pad>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    syllables = map("".join, product(ascii_lowercase, "aeiou", "nrs"))
    tokenizer.train_from_iterator(
        [*SENTENCE.split(), *syllables], trainers.BpeTrainer(vocab_size=380, special_tokens=SPECIAL)
    )
    return tokenizer


def tokenizer_of(family: str) -> Any:
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=_sentence_pieces() if family in ("gemma3_text", "phi3") else _byte_level(),
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        chat_template=TEMPLATE,
    )


def model_of(family: str) -> Any:
    config = transformers.AutoConfig.for_model(family, **COMMON, **FAMILIES[family])
    kind: Any = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    return seeded(lambda: kind.from_config(config)).eval()


def converse(model: Any, tokenizer: Any) -> list[dict[str, Any]]:
    """A first turn, a second, and the second again after an edit."""

    def turn(*contents: str) -> dict[str, Any]:
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(contents)]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)["input_ids"]
        mask = torch.ones(1, len(prompt), dtype=torch.int64)
        whole = model.generate(torch.tensor([prompt]), attention_mask=mask, max_new_tokens=ANSWER_TOKENS)
        start = 1 if model.config.is_encoder_decoder else len(prompt)
        ids = [token for token in whole[0, start:].tolist() if token != tokenizer.eos_token_id]
        text = tokenizer.decode(ids, skip_special_tokens=True)
        return {"messages": messages, "maxTokens": ANSWER_TOKENS, "ids": ids, "text": text}

    question = " ".join(SENTENCE.split()[::-1])
    first = turn(question)
    return [first, *(turn(question, first["text"], last) for last in ("and then the rest", "and then no more"))]
