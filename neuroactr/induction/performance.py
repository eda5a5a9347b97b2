"""Has agents solve a problem with exported rules, and reads their answers back from memory."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import torch

from neuroactr.engine.run import Run
from neuroactr.engine.running import run_model
from neuroactr.engine.values import NIL, numbers
from neuroactr.induction.terms import Term, term
from neuroactr.language.model import Model


def solve(model: Model, symbols: Mapping[str, tuple[str, int]], right: Term, **options: Any) -> pd.DataFrame:
    """Return a row for each agent. `symbols` gives the head and arity of each of the model's functors."""
    run = run_model(model, **options).run
    with torch.inference_mode():
        imaginal = run.engine.parts.buffers["imaginal"]
        names, times = imaginal.slot(run.everyone, "answer"), imaginal.slot(run.everyone, "seconds")
        answers = _read_terms(run, names, symbols)
    texts = {answer: str(answer) for answer in set(answers) if answer}
    return pd.DataFrame(
        {
            "agent": range(len(answers)),
            "answer": pd.array([texts[answer] if answer else None for answer in answers], dtype="str"),
            "correct": [answer is right for answer in answers],
            "rt": numbers(times).round(decimals=3).tolist(),
        }
    )


def _read_terms(run: Run, names: torch.Tensor, symbols: Mapping[str, tuple[str, int]]) -> list[Term | None]:
    """Walk down from each agent's chunk. Every round looks up one more chunk for all the agents at once."""
    memory, decode = run.engine.parts.memory, run.engine.core.symbols.decode
    slots = ["functor", *(f"arg{at + 1}" for at in range(max(arity for _, arity in symbols.values())))]
    stacks = [[] if name == NIL else [name] for name in names.tolist()]
    rows: list[dict[int, list[int]]] = [{} for _ in stacks]
    while any(stacks):
        asked = [stack.pop() if stack else NIL for stack in stacks]
        chunks = memory.slots_of(run.everyone, names.new_tensor(asked))
        values = torch.stack([memory.layout.slot(chunks, slot) for slot in slots], dim=1).tolist()
        for stack, known, name, row in zip(stacks, rows, asked, values, strict=True):
            if name != NIL:
                known[name] = [code for code in row if code != NIL]
                stack += [code for code in known[name][1:] if code not in known]
    heads = {row[0]: symbols[str(decode(row[0]))][0] for known in rows for row in known.values() if row}
    return [_assemble(name, known, heads) for name, known in zip(names.tolist(), rows, strict=True)]


def _assemble(root: int, rows: Mapping[int, list[int]], heads: Mapping[int, str]) -> Term | None:
    built: dict[int, Term] = {}
    stack = [root] if rows and all(rows.values()) else []
    while stack:
        functor, *parts = rows[stack[-1]]
        if missing := [part for part in parts if part not in built]:
            stack += missing
        else:
            built[stack.pop()] = term(heads[functor], tuple([built[part] for part in parts]))
    return built.get(root)
