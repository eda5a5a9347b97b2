"""What memory does once a run is long: pages of uses, many finsts, and sweeping."""

import pytest
import torch
from probes import DRIVERS
from torch import nn

from neuroactr.engine.agents import Agents
from neuroactr.language.reader import parse_model

# Two facts are retrieved in turn, and the first twice as often. Each goal that ends is a new chunk.
PRACTICE = """(define-model practice (sgp :esc t :bll 0.5 :ol nil :lf 2 :rt -9 :mas 1 :ga 0)
  (chunk-type task left asked) (chunk-type fact key)
  (add-dm (often key t) (seldom key 0)) (set-base-levels (often {given} -1) (seldom 1 -1))
  (goal-focus (left {trials}))
  (p ask =goal> left =n > left 0 asked nil
   ==> !bind! =key (if (zerop (mod =n 3)) 0 t) =goal> asked t +retrieval> key =key)
  (p next =goal> left =n =retrieval> ==> !bind! =m (1- =n) +goal> left =m))"""

# Each link of the chain is followed by a chunk that nothing names.
CHAIN = """(define-model chain (sgp :imaginal-delay 0)
  (chunk-type task step count top sum) (chunk-type link value below)
  (goal-focus (step push count 0 top floor sum 0))
  (p push =goal> step push count =n < count 100 top =top
   ==> !bind! =m (1+ =n) =goal> step waste count =m +imaginal> value =m below =top)
  (p waste =goal> step waste count =n =imaginal> ==> =goal> step push top =imaginal +imaginal> value =n)
  (p turn =goal> step push count 100 top =top ==> =goal> step pop +imaginal> =top)
  (p pop =goal> step pop sum =sum =imaginal> value =v below =next
   ==> !bind! =more (+ =sum =v) =goal> sum =more +imaginal> =next)
  (p done =goal> step pop sum 5050 ==> -goal>))"""


def practice(trials, given):
    return parse_model(PRACTICE.format(trials=trials, given=given))


def practice_time(trials, given, factor=2, on_clock=lambda seconds: round(seconds, 3)):
    now, uses = 0.0, {True: [-1.0], False: [-use / given for use in range(1, given + 1)]}
    for left in range(trials, 0, -1):
        own = uses[left % 3 == 0]
        now += 0.05
        now += on_clock(factor / sum((now - then) ** -0.5 for then in own)) + 0.05
        own.append(now)
    return now


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("given", [1, 32, 50])
def test_every_use_of_a_much_used_chunk_counts(given, driver):
    with torch.inference_mode():
        run = Agents(practice(105, given), 2).start(driver=driver).advance()

    assert run.time.tolist() == pytest.approx([practice_time(105, given)] * 2, abs=0.003)


@pytest.mark.parametrize("given", [1, 50])
def test_the_gradient_passes_through_every_use(given):
    factor = nn.Parameter(torch.tensor(2.0))

    Agents(practice(105, given), parameters={"lf": factor})().time.sum().backward()

    slope = (practice_time(105, given, 2.001, float) - practice_time(105, given, 1.999, float)) / 0.002
    assert factor.grad.item() == pytest.approx(slope, rel=0.002)


@pytest.mark.parametrize("given", [1, 1000])
def test_memory_does_not_grow_as_the_chunks_times_the_uses(given):
    with torch.inference_mode():
        run = Agents(practice(400, given))()

    assert run.firings.tolist() == [[400, 400]]
    assert sum(tensor.nbytes for tensor in run.state.tensors) < 400 * (400 * 2 // 3) * 8 / 2


def test_sweeping_keeps_a_long_chain_whole():
    with torch.inference_mode():
        run = Agents(parse_model(CHAIN), 2)()

    assert run.firings.tolist() == [[100, 100, 1, 100, 1]] * 2


@pytest.mark.parametrize("driver", DRIVERS)
def test_many_finsts_let_each_chunk_be_recalled_once(driver):
    items = " ".join(f"(item-{number} key {number})" for number in range(40))
    model = f"""(define-model free-recall (sgp :er t :declarative-num-finsts 50 :declarative-finst-span 99)
      (chunk-type item key) (add-dm {items})
      (p recall ?retrieval> state free - buffer failure ==> +retrieval> - key nil :recently-retrieved nil))"""

    with torch.inference_mode():
        run = Agents(parse_model(model), 3).start(driver=driver).advance(10)

    assert run.firings.tolist() == [[41]] * 3
