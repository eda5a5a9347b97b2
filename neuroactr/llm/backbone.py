"""A frozen causal language model, cut short at the layer that the head reads."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import HfHubHTTPError
from jaxtyping import Float, Int
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.transcripts import Transcript

DEFAULT_BACKBONE = "HuggingFaceTB/SmolLM2-135M"
_BATCH_TOKENS = {"cpu": 1024}  # small enough to stay in a core's cache
_ACCELERATOR_BATCH_TOKENS = 16384
_LOAD_ERRORS = (OSError, ValueError, RuntimeError, HfHubHTTPError, SafetensorError)


class Backbone:
    """The first `layers` layers (or all, if it has fewer) of a hub model or local folder, in float32.

    It is no `nn.Module`, so that a module that holds it neither saves nor trains its weights.
    """

    def __init__(self, name: str | Path, layers: int) -> None:
        if layers < 1:
            raise NeuroactrError(f"The head must read at least 1 layer, not {layers}.")
        folder = Path(name).expanduser()
        self.name = str(folder.resolve() if folder.is_dir() else name)
        with _quiet_transformers():
            self.tokenizer, self.model = _load(self.name, layers)
        self.model.eval().requires_grad_(False)
        self.layers: int = self.model.config.get_text_config().num_hidden_layers
        self.width = self._check_causal()
        self.fingerprint = self._fingerprint()

    def to(self, device: str | torch.device) -> None:
        """Move the weights. `auto` means a CUDA device if there is one."""
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self.model.to(device)
        except (RuntimeError, AssertionError) as error:  # a CPU build of torch asserts
            raise NeuroactrError(f"Cannot use the device '{device}': {_first_line(error)}.") from None

    @torch.no_grad()
    def states(
        self, transcripts: Sequence[Transcript], *, progress: str | None = None
    ) -> Float[Tensor, "decision width"]:
        """Return the hidden state at the token before each choice, in the order of the table's rows.

        One causal pass over a transcript serves all its decisions. `progress` labels a progress bar.
        """
        encoded = sorted(self._encode(transcripts), key=lambda item: -len(item[0]))
        count = sum(len(places) for _, places in encoded)
        states = torch.empty(count, self.width)
        budget = _BATCH_TOKENS.get(self.model.device.type, _ACCELERATOR_BATCH_TOKENS)
        with tqdm(total=count, desc=progress, unit=" decisions", disable=progress is None) as bar:
            while encoded:
                size = max(1, budget // len(encoded[0][0]))
                batch, encoded = encoded[:size], encoded[size:]
                # Padding comes after every real token, so the causal mask already hides it.
                hidden = self._forward(pad_sequence([tokens for tokens, _ in batch], batch_first=True))
                for own, (_, places) in zip(hidden, batch, strict=True):
                    states[list(places)] = own[list(places.values())].cpu()
                    bar.update(len(places))
        return states

    def _forward(self, tokens: Int[Tensor, "batch token"]) -> Float[Tensor, "batch token width"]:
        return self.model(input_ids=tokens.to(self.model.device), use_cache=False).last_hidden_state

    def _encode(
        self, transcripts: Sequence[Transcript]
    ) -> Iterator[tuple[Int[Tensor, " token"], dict[int, int]]]:
        """Yield each transcript's tokens, and the token to read for each of its rows."""
        pieces = list({piece for transcript in transcripts for piece in transcript.pieces})
        known = dict(zip(pieces, self.tokenizer(pieces, add_special_tokens=False).input_ids, strict=True))
        bos = self.tokenizer.bos_token_id
        start = [bos] if self.tokenizer("a").input_ids[:1] == [bos] else []
        context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        for transcript in transcripts:
            parts = [start, *(known[piece] for piece in transcript.pieces)]
            ends = list(itertools.accumulate(map(len, parts)))[1:]
            if context and ends[-1] > context:
                raise NeuroactrError(
                    f"A player's transcript has {ends[-1]:,} tokens, and {self.name} reads at most "
                    f"{context:,}. Give fewer trials for each player."
                )
            tokens = torch.tensor(list(itertools.chain.from_iterable(parts)))
            yield tokens, {row: ends[piece] - 1 for row, piece in transcript.decisions.items()}

    def _check_causal(self) -> int:
        """Return the width of a hidden state, having seen that a later token does not change it."""
        first, second = self._forward(torch.tensor([[1, 2, 3], [1, 2, 4]]))[:, :2]
        if not torch.allclose(first, second, rtol=1e-4, atol=1e-5):
            raise _not_causal(self.name)
        return first.shape[-1]

    def _fingerprint(self) -> str:
        digest = hashlib.sha256(repr(sorted(self.tokenizer.get_vocab().items())).encode())
        for _, weights in sorted(self.model.named_parameters()):
            digest.update(weights.contiguous().numpy())
        return digest.hexdigest()


def _load(name: str, layers: int) -> tuple[Any, Any]:
    is_folder = Path(name).is_dir()
    if not is_folder:
        if name.startswith((".", "~")) or Path(name).is_absolute():
            raise NeuroactrError(f"The backbone {name} is not a folder. {_local_folder_advice('NAME')}")
        with suppress(*_LOAD_ERRORS):  # a model that is already here needs no network
            return _from_pretrained(name, layers, local_files_only=True)
    try:
        return _from_pretrained(name, layers, local_files_only=is_folder)
    except NeuroactrError:
        raise
    except _LOAD_ERRORS as error:
        advice = _local_folder_advice("NAME" if is_folder else name)
        raise NeuroactrError(f"Cannot load the backbone {name}: {_first_line(error)}. {advice}") from None


def _from_pretrained(name: str, layers: int, *, local_files_only: bool) -> tuple[Any, Any]:
    # The name may come from a stranger's checkpoint, so code in the model's repository is never run.
    source: dict[str, Any] = {"local_files_only": local_files_only, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(name, **source)
    text = config.get_text_config()
    if config.is_encoder_decoder or not hasattr(text, "num_hidden_layers"):
        raise _not_causal(name)
    text.num_hidden_layers = min(layers, text.num_hidden_layers)
    if getattr(text, "layer_types", None):
        text.layer_types = text.layer_types[:layers]
    model, report = AutoModel.from_pretrained(
        name, config=config, dtype=torch.float32, output_loading_info=True, **source
    )
    if missing := sorted(report["missing_keys"]):
        raise NeuroactrError(f"The backbone {name} lacks some of its weights, such as {missing[0]}.")
    tokenizer = AutoTokenizer.from_pretrained(name, **source)
    if not tokenizer("a", add_special_tokens=False).input_ids:
        raise OSError("it has no tokenizer files")
    return tokenizer, model


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def _local_folder_advice(hub_name: str) -> str:
    return (
        f"To use a local folder, run 'hf download {hub_name} --local-dir FOLDER' on a machine that reaches "
        "the hub, copy FOLDER here, and give it as --model.backbone FOLDER (to predict: --backbone FOLDER)."
    )


def _not_causal(name: str) -> NeuroactrError:
    return NeuroactrError(
        f"The backbone {name} is not a causal language model, so it would see each choice before "
        f"predicting it. Use one such as {DEFAULT_BACKBONE}."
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
