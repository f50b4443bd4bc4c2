"""Records and samples of a user's table, with each row's outcome given."""

import itertools
from pathlib import Path

import numpy as np

from pcbench.report.cli import main
from pcbench.results.kinds import AttackKind, Kinds, ModeKind
from pcbench.results.record import Record
from tests.report.test_report import Page

ROWS = 200
CLOSEST = AttackKind("class", minimises=True)
BOUNDED = AttackKind("class")
PROOF = AttackKind("class", minimises=True, gradients=True, proves=True)
FLIPS = AttackKind("likelihood")
_numbers = itertools.count()


def write(root, mode, seed, attack, kind, metrics, samples, provenance=(), warnings=(), **parts):
    """`parts` add to the config, as in `attack_={"eps": 1}` or `model={"name": "hclt"}`."""
    config = {"dataset": {"path": "birds.csv"}, "mode": {"name": mode}}
    config["attack"] = {"name": attack} | ({"norm": "l2"} if kind.aim == "class" else {})
    for part, own in parts.items():
        config[part.rstrip("_")] = config.get(part.rstrip("_"), {}) | own
    model = config.get("model", {}).get("name", "rat")
    axes = {"dataset": "table", "model": model, "mode": mode, "attack": attack, "seed": seed}
    axes |= {"h": config["attack"].get("h"), "norm": config["attack"].get("norm")}
    about = {"written": "2020", "model_sha256": f"{mode}{seed}", "data_sha256": "d"}
    about |= {"test_rows": ROWS, **dict(provenance)}
    folder = Path(root) / f"{mode}-{attack}-{seed}-{next(_numbers)}"
    stored = {"model_path": "../model.pt", "samples_path": "s.npz", "warnings": [*warnings]}
    kinds = Kinds(kind, ModeKind())
    Record("ok", axes, config, about, metrics=metrics, kinds=kinds, **stored).write(folder)
    np.savez(folder / "s.npz", **samples)
    return folder


def attacked(root, mode, seed, distances, attack="near", right=None, samples=(), **parts):
    """`distances` are by test row. The model gets `right` rows right: by default, just those."""
    distances = distances if isinstance(distances, dict) else dict(enumerate(distances))
    found, clean = np.array(list(distances.values()), float), (right or len(distances)) / ROWS
    metrics = {"clean/accuracy": clean, "clean/majority": 0.3, "attack/samples": len(found)}
    metrics |= {"attacked/accuracy": clean * np.isinf(found).mean()}
    metrics |= {"distance/median": np.median(found), "distance/accuracy_at_0.2": 0.1}
    samples = {"indices": list(distances), "distance": found, **dict(samples)}
    kind = BOUNDED if "eps" in parts.get("attack_", ()) else CLOSEST
    return write(root, mode, seed, attack, kind, metrics, samples, **parts)


def proved(root, mode, seed, radius, distance, threat=(), **parts):
    """The model gets the first rows right, one for each radius. `threat`: eps, norm and h."""
    radius, distance = np.array(radius, float), np.array(distance, float)
    attack, clean = {"eps": 0.5, "norm": "l2", "h": None} | dict(threat), len(radius) / ROWS
    budget = attack["eps"] if attack["norm"] else attack["h"]
    metrics = {"clean/accuracy": clean, "clean/majority": 0.3, "attack/samples": len(radius)}
    for name, level in ("", budget), ("_at_1", 1), ("_at_2", 2), ("_at_12", 12):
        metrics[f"certified/accuracy{name}"] = (radius > level).sum() / ROWS
        found = "distance" if name else "attacked"
        metrics[f"{found}/accuracy{name}"] = (distance > level).sum() / ROWS
    metrics |= {"certified/radius": np.median(radius), "distance/median": np.median(distance)}
    samples = {"indices": np.arange(len(radius)), "radius": radius, "distance": distance}
    return write(root, mode, seed, "certify", PROOF, metrics, samples, attack_=attack, **parts)


def flipped(root, mode, seed, found, attack="greedy", h=3, valid=None, **parts):
    """`found` is each test row's log-likelihood under attack, and `valid` their mean's twin."""
    found = np.broadcast_to(np.array(found, float), ROWS)
    metrics = {"clean/ll": found.mean() + 5, "attacked/ll": found.mean(), "attack/samples": ROWS}
    metrics |= {"model/parameters": parts.get("model", {}).get("sums", 1)}
    if np.isneginf(found).any():
        metrics["attacked/impossible"] = np.isneginf(found).mean()
    if valid is not None:
        metrics |= {"valid/ll": -9.0, "valid/attacked_ll": valid}
    samples = {"indices": np.arange(ROWS), "found": found, "clean": found + 5, "test_ll": found + 5}
    about = {"model_sha256": repr([mode, seed, parts.get("model"), parts.get("mode_")])}
    parts["attack_"] = {"h": h} | parts.get("attack_", {})
    return write(root, mode, seed, attack, FLIPS, metrics, samples, about, **parts)


def reported(root, capsys, *options):
    """The terminal's text and the page's."""
    main([str(root), *options])
    return capsys.readouterr().out, Page(root).text
