"""A seeded SigLIP checkpoint of under a megabyte. It knows nothing, but different pictures get different vectors."""

import io
import json

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

WIDTH, HIDDEN, HEADS, LAYERS, PATCH, TOKENS, VOCABULARY = 32, 64, 2, 3, 32, 16, 300


def write(folder, seed=0):
    random = np.random.default_rng(seed)
    tensors = {"logit_scale": np.log([60.0]), "logit_bias": np.array([-10.0])}

    def linear(name, outputs, *inputs):
        tensors[f"{name}.weight"] = random.normal(0, np.prod(inputs) ** -0.5, (outputs, *inputs))
        tensors[f"{name}.bias"] = random.normal(0, 0.02, outputs)

    def norm(name):
        tensors[f"{name}.weight"] = random.normal(1, 0.1, WIDTH)
        tensors[f"{name}.bias"] = random.normal(0, 0.02, WIDTH)

    def mlp(name):
        linear(f"{name}.mlp.fc1", HIDDEN, WIDTH)
        linear(f"{name}.mlp.fc2", WIDTH, HIDDEN)

    for tower, positions in (("vision_model", (224 // PATCH) ** 2), ("text_model", TOKENS)):
        tensors[f"{tower}.embeddings.position_embedding.weight"] = random.normal(0, 0.3, (positions, WIDTH))
        for layer in (f"{tower}.encoder.layers.{depth}" for depth in range(LAYERS)):
            norm(f"{layer}.layer_norm1")
            norm(f"{layer}.layer_norm2")
            mlp(layer)
            for part in ("q", "k", "v", "out"):
                linear(f"{layer}.self_attn.{part}_proj", WIDTH, WIDTH)

    linear("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    norm("vision_model.post_layernorm")
    norm("vision_model.head.layernorm")
    mlp("vision_model.head")
    linear("vision_model.head.attention.out_proj", WIDTH, WIDTH)
    tensors["vision_model.head.probe"] = random.normal(0, 1, (1, 1, WIDTH))
    tensors["vision_model.head.attention.in_proj_weight"] = random.normal(0, WIDTH**-0.5, (3 * WIDTH, WIDTH))
    tensors["vision_model.head.attention.in_proj_bias"] = random.normal(0, 0.02, 3 * WIDTH)
    tensors["text_model.embeddings.token_embedding.weight"] = random.normal(0, 1, (VOCABULARY, WIDTH))
    norm("text_model.final_layer_norm")
    linear("text_model.head", WIDTH, WIDTH)

    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, folder / "model.safetensors")
    tower = {"num_attention_heads": HEADS, "num_hidden_layers": LAYERS}
    (folder / "config.json").write_text(json.dumps({"vision_config": tower, "text_config": tower}))
    (folder / "tokenizer.model").write_bytes(_tokenizer())
    _write_patch_encoder(folder / "dinov2-small", random)
    return folder


def _write_patch_encoder(folder, random):
    shapes = {"embeddings.patch_embeddings.projection": (WIDTH, 3, 4, 4), "layernorm": (WIDTH,)}
    tensors = {"embeddings.cls_token": random.normal(0, 1, (1, 1, WIDTH))}
    tensors["embeddings.position_embeddings"] = random.normal(0, 0.1, (1, 26, WIDTH))
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        shapes |= {
            f"{layer}.attention.{part}": (WIDTH, WIDTH)
            for part in ("attention.query", "attention.key", "attention.value", "output.dense")
        }
        shapes |= {f"{layer}.mlp.fc1": (HIDDEN, WIDTH), f"{layer}.mlp.fc2": (WIDTH, HIDDEN)}
        for n in (1, 2):
            shapes[f"{layer}.norm{n}"], tensors[f"{layer}.layer_scale{n}.lambda1"] = (
                (WIDTH,),
                random.uniform(0, 0.5, WIDTH),
            )
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = (
            random.normal(0, np.prod(shape[1:]) ** -0.5, shape) if shape[1:] else random.normal(1, 0.1, shape)
        )
        tensors[f"{name}.bias"] = random.normal(0, 0.02, shape[0])
    folder.mkdir(exist_ok=True)
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps({"layer_norm_eps": 1e-6, "num_attention_heads": HEADS, "num_hidden_layers": 2})
    )


def _tokenizer():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["this is a photo of the quick brown fox, who jumps over a lazy dog."] * 10),
        model_writer=model,
        model_type="bpe",
        vocab_size=VOCABULARY,
        byte_fallback=True,
        pad_id=0,
        eos_id=1,
        bos_id=2,
        unk_id=3,
        minloglevel=2,
    )
    return model.getvalue()
