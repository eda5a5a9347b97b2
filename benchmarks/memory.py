"""Times retrieval from a large shared memory on one core, beside PyACTUp, and reports peak memory.

    python benchmarks/memory.py --chunks 100000 --agents 1000

Both use optimised base-level learning and noise. A selective request matches one chunk, and a broad
one matches them all.
"""

import argparse
import time

import pyactup
import torch
from simulation import peak_gigabytes

import neuroactr


def model(chunks: int, retrievals: int, selective: bool) -> neuroactr.Model:
    facts = "\n".join(f"(key {key} kind fact)" for key in range(chunks))
    return neuroactr.parse_model(f"""
    (define-model lookup (sgp :esc t :bll 0.5 :ans 0.3 :rt -10 :lf 0.01)
      (chunk-type entry key kind) (chunk-type count left)
      (add-dm {facts})
      (goal-focus (left {retrievals}))
      (p ask =goal> > left 0 left =n ?retrieval> state free
       ==> !bind! =m (1- =n) !bind! =key (act-r-random {chunks})
         =goal> left =m +retrieval> {"key =key" if selective else "kind fact"}))""")


def our_rate(chunks: int, agents: int, retrievals: int, selective: bool) -> float:
    """Return retrievals per CPU second. As for the peer, filling memory is not counted."""
    with torch.inference_mode():
        run = neuroactr.Agents(model(chunks, retrievals, selective), agents).start()
        began = time.process_time()
        run.advance()
    return int(run.firings.sum()) / (time.process_time() - began)


def peer_rate(chunks: int, selective: bool) -> float:
    memory = pyactup.Memory(decay=0.5, noise=0.3, optimized_learning=True, index="key" if selective else None)
    for key in range(chunks):
        memory.learn({"key": key, "kind": "fact"})
    count, began = 0, time.process_time()
    while time.process_time() - began < 1:
        memory.advance()
        memory.retrieve({"key": count % chunks} if selective else {"kind": "fact"}, rehearse=True)
        count += 1
    return count / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--chunks", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--agents", type=int, default=1000)
    given = parser.parse_args()
    torch.set_num_threads(1)

    print(f"{'chunks':>8} {'request':>10} {'ours /s':>10} {'peer /s':>10} {'ratio':>7} {'peak GB':>8}")
    for chunks in given.chunks:
        for selective in (True, False):
            ours = our_rate(chunks, given.agents, 100 if selective or chunks <= 1000 else 3, selective)
            peer, kind = peer_rate(chunks, selective), "selective" if selective else "broad"
            rates = f"{ours:10,.0f} {peer:10,.0f} {ours / peer:7.1f}"
            print(f"{chunks:8,} {kind:>10} {rates} {peak_gigabytes():8.2f}", flush=True)


if __name__ == "__main__":
    main()
