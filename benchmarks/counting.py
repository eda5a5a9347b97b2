"""Times one agent that counts by retrieval, with the trace off, beside pyactr.

python benchmarks/counting.py
"""

import argparse
import statistics
import time
import warnings

import pyactr
import torch

import neuroactr

NUMBERS = 20  # that follow each other in a ring


def our_rate(seconds: float) -> float:
    """Return firings per CPU second, the making of the engine included."""
    facts = " ".join(f"(first {k} second {(k + 1) % NUMBERS})" for k in range(NUMBERS))
    model = neuroactr.parse_model(f"""
    (define-model counting (sgp :esc t :lf 0.05) (chunk-type order first second) (chunk-type count number)
      (add-dm {facts}) (goal-focus (number 0))
      (p start =goal> number =n ?retrieval> state free buffer empty ==> +retrieval> first =n)
      (p step =goal> number =n =retrieval> first =n second =m ==> =goal> number =m +retrieval> first =m))""")
    began = time.process_time()
    with torch.inference_mode():
        run = neuroactr.Agents(model)(seconds=seconds)
    return int(run.firings.sum()) / (time.process_time() - began)


def peer_rate(seconds: float) -> float:
    model = pyactr.ACTRModel(subsymbolic=True, latency_factor=0.05, baselevel_learning=False)
    pyactr.chunktype("order", "first, second")
    pyactr.chunktype("counter", "number")
    for k in range(NUMBERS):
        model.decmem.add(pyactr.makechunk(typename="order", first=str(k), second=str((k + 1) % NUMBERS)))
    model.goal.add(pyactr.makechunk(typename="counter", number="0"))
    goal, ask = "=g> isa counter number", "+retrieval> isa order first"
    model.productionstring("start", f"{goal} =n ?retrieval> state free buffer empty ==> {ask} =n")
    model.productionstring(
        "step", f"{goal} =n =retrieval> isa order first =n second =m ==> {goal} =m {ask} =m"
    )
    simulation, firings, began = model.simulation(trace=False, gui=False), 0, time.process_time()
    while simulation.show_time() < seconds:
        simulation.step()
        firings += simulation.current_event.action.startswith("RULE FIRED")
    return firings / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=100, help="of model time")
    given = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="pyactr")

    turns = [(our_rate(given.seconds), peer_rate(given.seconds)) for _ in range(3)]
    ours, peer = map(statistics.median, zip(*turns, strict=True))
    print(f"firings a second: ours {ours:,.0f}, pyactr {peer:,.0f}, ratio {ours / peer:.2f}")


if __name__ == "__main__":
    main()
