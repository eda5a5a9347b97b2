"""One epoch on whole transcripts, against one prompt per decision with plain transformers and PEFT.

    python benchmarks/head_speed.py
    python benchmarks/head_speed.py --shape 1b 8b --agents 128     # on a GPU, with random weights

Both sides learn the same Building Sticks decisions, each after its whole past, with the same layers, type,
adapter, head size and decisions in a step. Loading the model and simulating the agents are not timed.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from head_tools import trainer
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, LlamaConfig, PreTrainedTokenizerFast

from neuroactr.llm.specs import DEFAULT_BACKBONE
from neuroactr.training.data import Choices
from neuroactr.training.module import HeadModule

# Width, MLP width and the layers that the recipes run, of Llama 3.2 1B and Llama 3.1 8B.
SHAPES = {"1b": (2048, 8192, 8), "8b": (4096, 14336, 16)}
PROMPTS_AT_ONCE = 60  # the plain loop accumulates gradients, as more would not fit a GPU
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def stand_in(shape: str, folder: str) -> str:
    """Save the config of a Llama, with a tokenizer that cuts our transcripts as finely as SmolLM2's."""
    words = ["?", " B", " C", " over", " under", " worked", " failed", *"0123456789"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(" ", "merged_with_next"), pre_tokenizers.Digits(individual_digits=True)]
    )
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="?").save_pretrained(folder)
    width, inner, layers = SHAPES[shape]
    heads = {"num_attention_heads": 32, "num_key_value_heads": 8}
    LlamaConfig(
        vocab_size=128256, hidden_size=width, intermediate_size=inner, num_hidden_layers=layers, **heads
    ).save_pretrained(folder)
    return folder


def plain(data: Choices, module: HeadModule) -> Callable[[], None]:
    """Return an epoch of the usual loop: shuffled prompts, padded batches, AdamW."""
    spec, dtype, recording = module.spec.backbone, module.backbone.dtype, data.material[0].recording("train")
    tokenizer = AutoTokenizer.from_pretrained(spec.name)
    tokenizer.pad_token, config = tokenizer.eos_token, AutoConfig.from_pretrained(spec.name)
    config.num_hidden_layers = spec.layers
    with DEVICE:
        model = AutoModel.from_config(config, dtype=dtype).requires_grad_(False)  # its values cost no time
        head = nn.Sequential(nn.Linear(config.hidden_size, 128), nn.GELU(), nn.Linear(128, 2))
    if spec.method == "lora":
        model = get_peft_model(model, LoraConfig(r=spec.rank, target_modules=[f"{n}_proj" for n in "qkvo"]))
    optimizer = torch.optim.AdamW([p for p in (*model.parameters(), *head.parameters()) if p.requires_grad])
    prompts = [
        each.instructions + "".join(p.situation + p.outcome for p in each.passages[:n]) + passage.situation
        for each in recording.transcripts
        for n, passage in enumerate(each.passages)
    ]
    targets = torch.tensor(
        recording.trials[["p_overshoot", "p_undershoot"]].to_numpy("float32"), device=DEVICE
    )

    def learn(rows: torch.Tensor) -> None:
        inputs = tokenizer([prompts[row] for row in rows], padding=True, return_tensors="pt").to(DEVICE)
        with torch.autocast(DEVICE.type, dtype, enabled=dtype != torch.float32):
            hidden = model(inputs.input_ids, inputs.attention_mask, use_cache=False).last_hidden_state
        states = hidden[torch.arange(len(rows)), inputs.attention_mask.sum(dim=1) - 1].float()
        nn.functional.cross_entropy(head(states), targets[rows]).backward()

    def epoch() -> None:
        for batch in torch.randperm(len(prompts)).split(data.hparams["batch_size"]):
            optimizer.zero_grad()
            for rows in batch.split(PROMPTS_AT_ONCE):
                learn(rows)
            optimizer.step()

    return epoch


def seconds(work: Callable[[], Any]) -> tuple[float, float]:
    """Return the wall and CPU time of some work."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - wall, time.process_time() - cpu


@cache
def simulated(agents: int, batch: int) -> Choices:
    """Return data whose agents have run."""
    data = Choices(train_agents=agents, batch_size=batch)
    data.material[0].recording("train")
    return data


def compare(name: str, agents: int, batch: int, **settings: Any) -> None:
    """Print both times. Each side has first had a small epoch, to warm up."""
    module, small = HeadModule(**settings), simulated(4, 60)
    small.material[0].competition()
    with DEVICE:  # where random weights are quick to draw
        module.build(small, DEVICE)
    for data in (small, simulated(agents, batch)):
        fitter, peer = trainer(1), plain(data, module.to(DEVICE))
        fitter.strategy.teardown = lambda: None  # Lightning would copy the model back to the CPU
        times = [seconds(lambda: fitter.fit(module, datamodule=data)), seconds(peer)]  # noqa: B023
    (ours, our_cpu), (theirs, their_cpu) = times
    print(
        f"{name}: {15 * agents:,} decisions in {module.backbone.dtype}, "
        f"ours {ours:.2f} s ({our_cpu:.2f} of CPU), plain {theirs:.2f} s ({their_cpu:.2f}): "
        f"{theirs / ours:.1f} times ({their_cpu / our_cpu:.1f})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=[])
    parser.add_argument("--agents", type=int, default=64)
    parser.add_argument("--batch", type=int, default=60, help="Decisions in a step of LoRA.")
    given = parser.parse_args()
    for shape in given.shape:
        with tempfile.TemporaryDirectory() as folder:
            backbone = {"backbone": stand_in(shape, folder), "layers": SHAPES[shape][2], "pretrained": False}
            compare(f"LoRA, {shape}", given.agents, given.batch, method="lora", **backbone)
    if not given.shape:
        compare(
            "LoRA", given.agents, given.batch, backbone=DEFAULT_BACKBONE, method="lora", layers=4, rank=12
        )
        compare("frozen", given.agents, 256, backbone=DEFAULT_BACKBONE, method="frozen", layers=6)


if __name__ == "__main__":
    main()
