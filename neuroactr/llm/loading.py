"""Fetches a causal language model from the hub or a folder, without running any code that comes with it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import HfHubHTTPError
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.llm.specs import DEFAULT_BACKBONE, BackboneSpec

SIZES = ("hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads", "head_dim")
_LOAD_ERRORS = (OSError, ValueError, RuntimeError, HfHubHTTPError, SafetensorError)


def load_parts(
    spec: BackboneSpec, dtype: torch.dtype, device_map: str | None = None, *, speaks: bool = False
) -> tuple[Any, Any]:
    """Return the tokenizer, and the model's first layers. One that `speaks` has its own output layer too."""
    name, is_folder = spec.name, Path(spec.name).is_dir()
    maker = AutoModelForCausalLM if speaks else AutoModel
    with _quiet_transformers():
        if not is_folder:
            if name.startswith((".", "~")) or Path(name).is_absolute():
                raise NeuroactrError(f"The backbone {name} is not a folder. {_local_folder_advice('NAME')}")
            with suppress(*_LOAD_ERRORS):  # a model that is already here needs no network
                return _load(spec, maker, dtype, device_map, local_files_only=True)
        try:
            return _load(spec, maker, dtype, device_map, local_files_only=is_folder)
        except NeuroactrError:
            raise
        except _LOAD_ERRORS as error:
            advice = _local_folder_advice("NAME" if is_folder else name)
            raise NeuroactrError(f"Cannot load the backbone {name}: {first_line(error)}. {advice}") from None


def _load(
    spec: BackboneSpec, maker: Any, dtype: torch.dtype, device_map: str | None, *, local_files_only: bool
) -> tuple[Any, Any]:
    # The name may come from a stranger's checkpoint, so code in the model's repository is never run.
    source: dict[str, Any] = {"local_files_only": local_files_only, "trust_remote_code": False}
    config = _cut_short(AutoConfig.from_pretrained(spec.name, **source), spec)
    tokenizer = AutoTokenizer.from_pretrained(spec.name, **source)
    if not tokenizer("a", add_special_tokens=False).input_ids:
        raise OSError("it has no tokenizer files")
    if not spec.pretrained:
        return tokenizer, _with_random_weights(maker, config, spec).to(dtype)
    model, report = maker.from_pretrained(
        spec.name, config=config, dtype=dtype, device_map=device_map, output_loading_info=True, **source
    )
    if missing := sorted(report["missing_keys"]):
        raise NeuroactrError(f"The backbone {spec.name} lacks some of its weights, such as {missing[0]}.")
    return tokenizer, model


def _cut_short(config: Any, spec: BackboneSpec) -> Any:
    text = config.get_text_config()
    if config.is_encoder_decoder or not hasattr(text, "num_hidden_layers"):
        raise not_causal(spec.name)
    config._attn_implementation = None  # a config can name a kernel to download
    text.num_hidden_layers = min(spec.layers, text.num_hidden_layers)
    if getattr(text, "layer_types", None):
        text.layer_types = text.layer_types[: spec.layers]
    for name, size in spec.sizes.items():
        if name not in SIZES or size < 1:
            raise NeuroactrError(f"model.sizes: '{name}: {size}' is no size. {suggest(name, SIZES)}")
        setattr(text, name, size)
    if spec.sizes and "head_dim" not in spec.sizes and hasattr(text, "head_dim"):
        text.head_dim = text.hidden_size // text.num_attention_heads
    return config


def _with_random_weights(maker: Any, config: Any, spec: BackboneSpec) -> Any:
    """Weights that no checkpoint holds must come out the same each time."""
    with torch.random.fork_rng(enabled=spec.method != "scratch"):
        if spec.method != "scratch":
            torch.manual_seed(0)
        return maker.from_config(config, dtype=torch.float32, trust_remote_code=False)


def first_line(error: Exception) -> str:
    """Return the gist of a library's error."""
    return str(error).strip().partition("\n")[0].rstrip(".")


def not_causal(name: str) -> NeuroactrError:
    """Return the error for a model that reads ahead."""
    return NeuroactrError(
        f"The backbone {name} is not a causal language model, so it would see each choice before "
        f"predicting it. Use one such as {DEFAULT_BACKBONE}."
    )


def _local_folder_advice(hub_name: str) -> str:
    return (
        f"To use a local folder, run 'hf download {hub_name} --local-dir FOLDER' on a machine that reaches "
        "the hub, copy FOLDER here, and give it as --model.backbone FOLDER (to predict: --backbone FOLDER)."
    )


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Silence the report on the layers that we leave out on purpose, and the bar for loading the rest."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    hook = transformers_logging.set_tqdm_hook(
        lambda make, args, kwargs: make(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        transformers_logging.set_tqdm_hook(hook)
