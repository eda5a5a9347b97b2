"""Gradients through a simulation, against closed forms and against finite differences of large batches."""

import math

import pytest
import torch
from torch import nn

from neuroactr import Agents, NeuroactrError, parse_model, vocabulary

RECALL = """
(define-model recall (sgp :esc t :ans 0.4 :rt 0.1 :lf 0.6 :mp 1 :mas 1.5 :ga 0.8 %s)
  (chunk-type try step left cue) (chunk-type scent note place)
  (define-chunks (rose) (peony) (tar) (garden) (ask) (wait))
  (add-dm (first note rose place garden) (second note peony place garden) (third note tar))
  (set-similarities (rose peony -0.3))
  (goal-focus (step ask left 3 cue garden))
  (p ask =goal> step ask > left 0 left =n ==> !bind! =m (1- =n)
     =goal> step wait left =m +retrieval> note rose)
  (p right =goal> step wait =retrieval> note rose ==> =goal> step ask)
  (p wrong =goal> step wait =retrieval> - note rose ==> =goal> step ask)
  (p blank =goal> step wait ?retrieval> buffer failure ==> =goal> step ask))"""
STALLS = """
(define-model stalls (sgp :esc t :ul t :egs 0.6 :alpha 0.3)
  (chunk-type trip step left) (define-chunks (choose) (near) (far))
  (goal-focus (step choose left 5))
  (p near =goal> step choose > left 0 ==> =goal> step near)
  (p far =goal> step choose > left 0 ==> =goal> step far +imaginal> step far)
  (p pay-near =goal> step near left =n ==> !bind! =m (1- =n) =goal> step choose left =m)
  (p pay-far =goal> step far left =n =imaginal> ==> !bind! =m (1- =n) =goal> step choose left =m)
  (spp (pay-near :reward 1) (pay-far :reward 3)))"""
BLEND = """
(require-extra "blending")
(define-model blend (sgp :esc t :ans 0.4 :lf 0.5 :rt -9)
  (chunk-type sale price) (add-dm (cheap price 1) (dear price 9)) (goal-focus (price 0))
  (p ask =goal> price 0 ==> =goal> price 1 +blending> - price nil)
  (p high =blending> > price 6 ==>))"""


def measures(run, production):
    return torch.stack([run.firings[:, run.productions.index(production)], run.time], dim=1)


def check_against_differences(text, production, settings, noise="logistic", step=0.08, count=60_000):
    """Compare with central differences, allowing 4.5 standard errors and 3% for curvature."""
    model, names = parse_model(text), list(settings)
    leaves = {name: nn.Parameter(torch.full((count,), value)) for name, value in settings.items()}
    run = Agents(model, count, parameters=leaves, noise=noise)()
    means = run.mean(measures(run, production))
    gradients = [torch.autograd.grad(mean, list(leaves.values()), retain_graph=True) for mean in means]
    for position, name in enumerate(names):
        size = step * max(abs(settings[name]), 0.3)
        above, below = (
            measures(
                Agents(model, count, parameters={**settings, name: settings[name] + way}, noise=noise)(),
                production,
            )
            for way in (size, -size)
        )
        for measure, slopes in enumerate(((above - below) / (2 * size)).T):
            ours = gradients[measure][position] * count
            error = math.sqrt((ours.var() + slopes.var()) / count)
            expected = slopes.mean().item()
            assert ours.mean().item() == pytest.approx(expected, abs=4.5 * error + 0.03 * abs(expected)), name


@pytest.mark.parametrize("noise", ["logistic", "softmax"])
def test_retrieval_gradients_agree_with_finite_differences(noise):
    settings = {"ans": 0.4, "rt": 0.1, "lf": 0.6, "le": 1.0, "mp": 1.0, "mas": 1.5, "ga": 0.8, "blc": 0.1}
    items = {"second:base-level": 0.2, "peony:rose:similarity": -0.3}
    check_against_differences(RECALL % "", "right", settings | items, noise, count=30_000)


@pytest.mark.parametrize("form", ["t", "nil", "1"])
def test_base_level_gradients_include_the_time_that_earlier_retrievals_took(form):
    settings = {"bll": 0.5, "lf": 0.6, "dat": 0.2}
    check_against_differences(RECALL % f":ol {form}", "blank", settings, count=30_000)


@pytest.mark.parametrize("noise", ["logistic", "softmax"])
def test_utility_gradients_agree_with_finite_differences(noise):
    settings = {
        "egs": 0.6,
        "alpha": 0.3,
        "dat": 0.3,
        "imaginal-delay": 0.8,
        "near:u": 0.5,
        "pay-far:reward": 3.0,
    }
    check_against_differences(STALLS, "far", settings, noise, count=30_000)


def test_blending_gradients_agree_with_finite_differences():
    check_against_differences(BLEND, "high", {"ans": 0.4, "tmp": 0.7, "dear:base-level": 0.3, "lf": 0.5})


def test_the_gradient_of_a_choice_is_that_of_the_softmax():
    utility = nn.Parameter(torch.tensor(0.5))
    model = parse_model(STALLS.replace("left 5", "left 1"))
    run = Agents(model, 100_000, parameters={"near:u": utility}, noise="softmax")()

    run.mean(run.firings[:, 0]).backward()

    temperature = math.sqrt(2) * 0.6
    chance = 1 / (1 + math.exp(-0.5 / temperature))
    assert utility.grad.item() == pytest.approx(chance * (1 - chance) / temperature, rel=0.015)  # 4.5 SE


def test_gradients_change_nothing_that_happens():
    model = parse_model(RECALL % ":bll 0.5 :ol nil")

    followed = Agents(model, 500, parameters={"lf": nn.Parameter(torch.tensor(0.6))})()

    assert followed.time.requires_grad
    assert torch.equal(followed.time.detach(), Agents(model, 500)().time)


class Table(nn.Module):
    def __init__(self, size, read):
        super().__init__()
        self.weight, self.read = nn.Parameter(torch.zeros(size)), read

    def forward(self, *arguments):
        return self.weight[self.read(*arguments)]


@pytest.mark.parametrize(
    ("text", "production", "network", "read", "target"),
    [
        (RECALL % "", "wrong", "similarity", lambda wanted, held: held.word, 0.3),
        (RECALL % "", "wrong", "activation_offsets", lambda name, slot: slot("note").word, 2.0),
        (STALLS, "near", "utility_offsets", lambda productions, slot: productions, 4.0),
    ],
)
def test_a_network_learns_to_bring_the_agents_to_a_target(text, production, network, read, target):
    model = parse_model(text)
    agents = Agents(model, 1000, networks={network: Table(len(vocabulary(model)), read)})
    optimiser, counts = torch.optim.Adam(agents.parameters(), lr=0.08), []
    for agents.seed in range(40):
        run = agents()
        count = run.mean(run.firings[:, run.productions.index(production)])
        optimiser.zero_grad()
        (count - target).square().backward()
        optimiser.step()
        counts.append(count.item())

    assert abs(counts[0] - target) > 1
    assert counts[-1] == pytest.approx(target, abs=0.25)


def test_a_plain_number_sets_one_production_or_chunk():
    model = parse_model(STALLS)

    changed = Agents(model, 50, parameters={"Near:U": "9", "pay-near:reward": 9})()

    assert changed.firings[:, 0].tolist() == [5] * 50


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("naer:u", 1, "Did you mean 'near'"),
        ("near:utility", 1, "base-level, reward, similarity, u"),
        ("near:similarity", 1, "CHUNK:CHUNK:similarity"),
        ("near:u", "high", "must be a number"),
        ("motor-burst-time", nn.Parameter(torch.tensor(0.05)), "no gradient reaches"),
    ],
)
def test_a_parameter_that_cannot_be_used_is_refused(name, value, message):
    with pytest.raises(NeuroactrError, match=message):
        Agents(parse_model(STALLS), parameters={name: value})


def test_a_parameter_that_an_optimiser_took_out_of_range_is_reported():
    agents = Agents(parse_model(STALLS), parameters={"egs": nn.Parameter(torch.tensor(0.1))})
    agents.egs.data -= 0.2

    with pytest.raises(NeuroactrError, match="egs must be a non-negative number"):
        agents()
