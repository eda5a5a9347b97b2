"""Recovers known parameters, and reports the time and memory that it took."""

import argparse
import resource
import time

import neuroactr as na

TRUTHS = {
    "paired-associates": {"rt": -1.6, "ans": 0.4, "lf": 0.5},
    "building-sticks": {"egs": 2.5, "alpha": 0.25},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TRUTHS)
    parser.add_argument("--participants", type=int, default=200)
    parser.add_argument("--datasets", type=int, default=1)
    parser.add_argument("--sharing", choices=["free", "per_participant", "pooled"], default="free")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="auto")
    given = vars(parser.parse_args())
    name, sharing = given.pop("task"), given.pop("sharing")
    began = time.process_time()
    # In Building Sticks the choices fix the times.
    options = {sharing: [*TRUTHS[name]], "choices_only": name == "building-sticks", "progress": True}
    print(na.recover(name, parameters=TRUTHS[name], **options, **given).summary.round(4).to_string())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{time.process_time() - began:.0f} s of CPU, {peak:.2f} GB at most")
