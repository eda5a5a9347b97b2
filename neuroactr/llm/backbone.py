"""A causal language model, cut short at the layer that the head reads."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from accelerate.utils import align_module_device  # type: ignore[import-untyped]
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.llm.loading import first_line, load_parts, not_causal
from neuroactr.llm.specs import BackboneSpec, Dtype
from neuroactr.llm.windows import Encoder, Tokens, Window

_BATCH_TOKENS = {"cpu": 1024}  # small enough to stay in a core's cache
_ACCELERATOR_BATCH_TOKENS = 16384
_FINGERPRINT_SAMPLE = 2**18  # values of each tensor
_MOST_RANK = 1024
_SHORT_WINDOW = 512  # tokens


class Backbone(nn.Module):
    """The first layers of a hub model or local folder, with LoRA's adapter if it has one.

    Frozen weights are held in `dtype`, and those that train in float32. Dropout is always off, so that a
    resumed run equals an unbroken one. With `device_map`, accelerate places the layers and they stay there.
    """

    model: Any
    speech: Any  # the language model's own output layer, if it `speaks`

    def __init__(
        self,
        spec: BackboneSpec,
        dtype: torch.dtype = torch.float32,
        device_map: str | None = None,
        *,
        speaks: bool = False,
    ) -> None:
        super().__init__()
        if min(spec.layers, spec.context) < 1 or (spec.method == "lora" and not 0 < spec.rank <= _MOST_RANK):
            raise NeuroactrError(
                f"A backbone needs at least 1 layer and 1 token of context, and LoRA a rank from 1 to "
                f"{_MOST_RANK}, not {spec.layers}, {spec.context} and {spec.rank}."
            )
        if (folder := Path(spec.name).expanduser()).is_dir():
            spec = replace(spec, name=str(folder.resolve()))  # which works from anywhere
        trains = spec.method == "scratch"
        tokenizer, model = load_parts(spec, torch.float32 if trains else dtype, device_map, speaks=speaks)
        self.model, self.speech = (
            (model.base_model, model.get_output_embeddings()) if speaks else (model, None)
        )
        self.requires_grad_(trains).eval()
        self.dtype, self._placed = dtype, device_map is not None and spec.pretrained
        config = self.model.config.get_text_config()
        context = min(spec.context, getattr(config, "max_position_embeddings", spec.context))
        self.spec = replace(spec, layers=config.num_hidden_layers, context=context)
        self.encoder = Encoder(tokenizer, context)
        self.width = self._check_causal()
        self.fingerprint = self._fingerprint(tokenizer)
        if spec.method == "lora":
            self.model = _with_adapter(self.model, spec).eval()

    @property
    def device(self) -> torch.device:
        """Where the tokens go."""
        device = self.model.get_input_embeddings().weight.device
        return torch.device("cpu") if device.type == "meta" else device  # accelerate has offloaded them

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def _apply(self, fn: Any, recurse: bool = True) -> Self:
        return self if self._placed else super()._apply(fn, recurse)

    def forward(self, tokens: Tokens) -> Float[Tensor, "decision width"]:
        """Return the hidden state at the token before each choice."""
        hidden = self.read(tokens.ids[:, : self.spec.context], use_cache=False).last_hidden_state
        window, place = tokens.places // tokens.ids.shape[1], tokens.places % tokens.ids.shape[1]
        return hidden[window.to(hidden.device), place.to(hidden.device)].float()

    def read(self, ids: Int[Tensor, "window token"], **settings: Any) -> Any:
        """Call the language model."""
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            return self.model(input_ids=ids.to(self.device), **settings)

    @torch.no_grad()
    def states(
        self, windows: Sequence[Window], rows: int, *, progress: bool = False
    ) -> Float[Tensor, "row width"]:
        """Return the state for each of a table's `rows`, or 0 for one that is in no window.

        One causal pass over a window serves all its decisions.
        """
        windows, states = sorted(windows, key=lambda each: -len(each.tokens)), torch.zeros(rows, self.width)
        budget, start = _BATCH_TOKENS.get(self.device.type, _ACCELERATOR_BATCH_TOKENS), 0
        with progress_bar(progress, len(windows), "transcripts") as show:
            while start < len(windows):
                batch = windows[start : start + max(1, budget // len(windows[start].tokens))]
                own = [row for window in batch for row in window.rows]
                states[own] = self(Tokens.of(batch)).cpu()
                start += len(batch)
                show(lambda done=start: done)  # type: ignore[misc]
        return states

    def expect_training(self, longest: int) -> None:
        """On a CPU, the fused attention's backward pass in bfloat16 is slower than plain products."""
        if self.device.type == "cpu" and self.dtype == torch.bfloat16 and longest <= _SHORT_WINDOW:
            self.model.set_attn_implementation("eager")

    @torch.no_grad()
    def _check_causal(self) -> int:
        """Return the width of a hidden state, having seen that a later token does not change it."""
        try:
            first, second = (self.read(torch.tensor([[1, 2, last]])).last_hidden_state for last in (3, 4))
        except RuntimeError as error:
            raise NeuroactrError(
                f"The backbone {self.spec.name} does not run: {first_line(error)}."
            ) from None
        rounding = 16 * torch.finfo(self.dtype).eps
        if not torch.allclose(first[:, :2], second[:, :2], rtol=rounding, atol=max(rounding, 1e-5)):
            raise not_causal(self.spec.name)
        return first.shape[-1]

    def _fingerprint(self, tokenizer: Any) -> str:
        """Hash the vocabulary, and an even sample of each frozen tensor as bfloat16 holds it."""
        digest = hashlib.sha256(repr(sorted(tokenizer.get_vocab().items())).encode())
        for _, module in sorted(self.model.named_modules(), key=lambda named: named[0]):
            if not any(not weights.requires_grad for weights in module.parameters(recurse=False)):
                continue
            with align_module_device(module):
                for weights in module.parameters(recurse=False):
                    sample = weights.detach().flatten()[:: (weights.numel() // _FINGERPRINT_SAMPLE) | 1]
                    digest.update(sample.bfloat16().cpu().contiguous().view(torch.int16).numpy())
        return digest.hexdigest()


def _with_adapter(model: Any, spec: BackboneSpec) -> Any:
    from peft import LoraConfig, get_peft_model  # slow to import, and a frozen backbone can do without

    # Whole names, so that the exported adapter leaves the later layers of the whole model alone.
    linear = {name: part for name, part in model.named_modules() if isinstance(part, nn.Linear | Conv1D)}
    if spec.adapts == "attention":
        linear = {name: part for name, part in linear.items() if re.search("attn|attention", name)} or linear
    config = LoraConfig(
        r=spec.rank,
        lora_alpha=2 * spec.rank,
        target_modules="|".join(map(re.escape, linear)),
        fan_in_fan_out=any(isinstance(part, Conv1D) for part in linear.values()),
    )
    adapted: Any = get_peft_model(model, config)
    for part in adapted.modules():
        if hasattr(part, "cast_input_dtype_enabled"):  # autocast does that, without a round trip
            part.cast_input_dtype_enabled = False
    return adapted


def find_device(name: str | torch.device) -> torch.device:
    """Return the named device. `auto` means a CUDA device if there is one."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:  # a CPU build of torch asserts
        raise NeuroactrError(f"Cannot use the device '{name}': {first_line(error)}.") from None
    return device


def find_dtype(name: Dtype, device: torch.device) -> torch.dtype:
    """Return the named type. `auto` means bfloat16 where the hardware computes in it."""
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32
