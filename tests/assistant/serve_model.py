"""Serves a model of the SmolLM2 family on loopback: `serve_model.py NAME FOLDER PORT`.

It runs in the environment that `test_real_model.py` sets up. The first start downloads the model and quantises it.
"""

import json
import sys
import threading
from pathlib import Path

import gguf
import huggingface_hub
import numpy
import xllamacpp

_CONTEXT = 4096


def read_tensors(path):
    """A safetensors file is a JSON header and then the numbers. These are bfloat16, the upper half of a float32."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    halves = numpy.memmap(path, numpy.uint16, "r", offset=8 + length)
    header.pop("__metadata__", None)
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        yield (
            name,
            (halves[start // 2 : end // 2].astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"]),
        )


def add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def add_weights(writer, source, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in read_tensors(source / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring rows, and not a head's two halves
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType["F32" if tensor.ndim == 1 else "Q8_0"]
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)


def convert(name, path):
    source = Path(huggingface_hub.snapshot_download(name, allow_patterns=["config.json", "tok*.json", "*.safetensors"]))
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path.with_suffix(".part"), "llama")
    add_shape(writer, config)
    add_tokenizer(writer, source)
    add_weights(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    path.with_suffix(".part").rename(path)


def serve(name, path, port):
    settings = xllamacpp.CommonParams()
    settings.model.path, settings.hostnames, settings.port = str(path), ["127.0.0.1"], port
    settings.n_ctx, settings.n_parallel = _CONTEXT, 1
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = 1  # more only wait for each other under load
    server = xllamacpp.Server(settings)
    print("serving", name, server.listening_address, flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    name, folder, port = sys.argv[1:]
    path = Path(folder, f"{name.rpartition('/')[2]}-Q8_0.gguf")
    if not path.exists():
        convert(name, path)
    serve(name, path, int(port))
