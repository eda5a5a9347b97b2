"""Times the learning of a rule order on one core, beside pyactr on the same task.

    python benchmarks/ordering.py --agents 100 10000

Ours is the whole of `order_rules` on lexical decision: learning, the tests and the export, with only the
training episodes counted. pyactr runs the rules in their written order and learns nothing, which favours it.
"""

import argparse
import contextlib
import io
import statistics
import time
import warnings

import pyactr
import torch
from simulation import peak_gigabytes

import neuroactr

RULES = {
    "retrieving": """=g> isa decision state retrieving
        =visual> isa _visual value =string value ~FINISHED ?visual> state free ?manual> state free
        ==> =g> isa decision state retrieval_done +retrieval> isa word form =string""",
    "lexeme retrieved": """=g> isa decision state retrieval_done ?retrieval> buffer full state free
        ==> =g> isa decision state retrieving +manual> isa _manual cmd press_key key J""",
    "no lexeme found": """=g> isa decision state retrieval_done ?retrieval> state error
        ==> =g> isa decision state retrieving +manual> isa _manual cmd press_key key F""",
    "finished": """=g> isa decision state retrieving =visual> isa _visual value FINISHED
        ==> =g> isa decision state done""",
}
POINT = (320, 180)


def peer_model(words: list[str]) -> tuple[pyactr.ACTRModel, pyactr.Environment]:
    screen = pyactr.Environment(focus_position=POINT)
    model = pyactr.ACTRModel(environment=screen, motor_prepared=True)
    for word in words:
        model.decmem.add(pyactr.makechunk(typename="word", form=word))
    for name, text in RULES.items():
        model.productionstring(name=name, string=text)
    return model, screen


def peer_episode(model: pyactr.ACTRModel, screen: pyactr.Environment, strings: list[str]) -> list[str]:
    """Run one episode to its last rule, and return the keys that were pressed."""
    for buffer in (model.retrieval, *model.visbuffers.values()):
        while buffer:
            buffer.pop()
    model.goal.add(pyactr.makechunk(typename="decision", state="retrieving"))
    simulation = model.simulation(
        gui=False,
        trace=False,
        environment_process=screen.environment_process,
        stimuli=[{1: {"text": text, "position": POINT}} for text in (*strings, "FINISHED")],
        triggers=[["J", "F"]] * (len(strings) + 1),
        times=30,
    )
    events = [None]
    while not events[-1] or events[-1].action != "RULE FIRED: finished":
        simulation.step()
        events += [simulation.current_event] * (simulation.current_event is not events[-1])
    return [event.action[-1].lower() for event in events if event and event.action.startswith("KEY PRESSED")]


def peer_rate(stimuli: int) -> float:
    """Return episodes per CPU second. Building the model is not counted."""
    table = neuroactr.LexicalDecision(stimuli).table
    model, screen = peer_model(table["stimulus"][table["answer"] == "j"].unique().tolist())
    strings, keys = table["stimulus"].tolist(), table["answer"].tolist()
    count, began = 0, time.process_time()
    while time.process_time() - began < 2:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints each screen
            pressed = peer_episode(model, screen, strings)
        if pressed != keys:
            raise SystemExit("pyactr pressed the wrong keys, so this is no comparison.")
        count += 1
    return count / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--agents", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--stimuli", type=int, default=4)
    parser.add_argument("--learner", default="q")
    parser.add_argument("--episodes", type=int, help="for each learner; by default as in `order`")
    given = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="pyactr")
    pyactr.chunktype("decision", "state")
    pyactr.chunktype("word", "form")
    order_rules = neuroactr.order_rules  # imports are not part of the work

    print(f"{'learners':>9} {'solved':>7} {'CPU s':>7} {'ours /s':>9} {'peer /s':>8} {'ratio':>7} {'GB':>5}")
    for agents in given.agents:
        before, began = peer_rate(given.stimuli), time.process_time()
        options = {"stimuli": given.stimuli, "learner": given.learner, "episodes": given.episodes}
        result = order_rules("lexical-decision", agents=agents, device="cpu", **options)
        seconds = time.process_time() - began
        ours = agents * result.summary["episodes"] / seconds
        peer = statistics.mean([before, peer_rate(given.stimuli)])
        rates = f"{ours:9,.0f} {peer:8.1f} {ours / peer:7.1f}"
        print(f"{agents:9,} {result.solved:7.3f} {seconds:7.1f} {rates} {peak_gigabytes():5.2f}", flush=True)


if __name__ == "__main__":
    main()
