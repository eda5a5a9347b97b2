"""Times retrieval and blending from a large shared memory on one core, beside PyACTUp.

    python benchmarks/memory.py --chunks 100000 --agents 1000

Both use optimised base-level learning and noise. A request matches `one` chunk or `all`, or all by
`partial` matching. `blend` takes the weighted mean of a number over all, and `blend-few` over ten.
"""

import argparse
import time

import pyactup
import torch
from simulation import peak_gigabytes

import neuroactr

REQUESTS = {
    "one": "+retrieval> key =key",
    "all": "+retrieval> kind fact",
    "partial": "+retrieval> key =key",
    "blend-few": "+blending> kind fact group =group",
    "blend": "+blending> kind fact",
}
GROUP = 10  # chunks


def model(chunks: int, retrievals: int, request: str) -> neuroactr.Model:
    facts = "\n".join(f"(key {key} kind fact group {key // GROUP})" for key in range(chunks))
    buffer, name = REQUESTS[request][1:].split(">")[0], "group" if request == "blend-few" else "key"
    # A blended chunk is overwritten, so that it does not join the memory, as it does not in PyACTUp.
    return neuroactr.parse_model(f"""
    (require-extra "blending")
    (define-model lookup (sgp :esc t :bll 0.5 :ans 0.3 :rt -10 :lf 0.01 {":mp 1" * (request == "partial")})
      (chunk-type entry key kind group) (chunk-type count left)
      (add-dm {facts})
      (goal-focus (left {retrievals}))
      (p ask =goal> > left 0 left =n ?{buffer}> state free
       ==> !bind! =m (1- =n) !bind! ={name} (act-r-random {chunks // GROUP if name == "group" else chunks})
         =goal> left =m {"@blending>" * (buffer == "blending")} {REQUESTS[request]}))""")


def our_rate(chunks: int, agents: int, request: str) -> float:
    """Return requests per CPU second. As for the peer, filling memory is not counted."""
    retrievals = 100 if request in ("one", "blend-few") or chunks <= 1000 else 2
    with torch.inference_mode():
        run = neuroactr.Agents(model(chunks, retrievals, request), agents).start()
        began = time.process_time()
        run.advance()
    return int(run.firings.sum()) / (time.process_time() - began)


def peer_rate(chunks: int, request: str) -> float:
    index, mismatch = {"one": "key", "blend-few": "group"}.get(request), 1 if request == "partial" else None
    memory = pyactup.Memory(decay=0.5, noise=0.3, optimized_learning=True, index=index, mismatch=mismatch)
    if mismatch:
        memory.similarity(["key"], True)
    for key in range(chunks):
        memory.learn({"key": key, "kind": "fact", "group": key // GROUP})
    count, began = 0, time.process_time()
    while time.process_time() - began < 1:
        memory.advance()
        key = count % chunks
        if request.startswith("blend"):
            memory.blend("key", {"group": key // GROUP} if index else {"kind": "fact"})
        else:
            wanted = {"kind": "fact"} if request == "all" else {"key": key}
            memory.retrieve(wanted, partial=bool(mismatch), rehearse=True)
        count += 1
    return count / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--chunks", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--requests", nargs="+", default=list(REQUESTS), choices=list(REQUESTS))
    parser.add_argument("--agents", type=int, default=1000)
    given = parser.parse_args()
    torch.set_num_threads(1)

    print(f"{'chunks':>8} {'request':>10} {'ours /s':>10} {'peer /s':>10} {'ratio':>7} {'peak GB':>8}")
    for chunks in given.chunks:
        for request in given.requests:
            ours, peer = our_rate(chunks, given.agents, request), peer_rate(chunks, request)
            rates = f"{ours:10,.0f} {peer:10,.0f} {ours / peer:7.1f}"
            print(f"{chunks:8,} {request:>10} {rates} {peak_gigabytes():8.2f}", flush=True)


if __name__ == "__main__":
    main()
