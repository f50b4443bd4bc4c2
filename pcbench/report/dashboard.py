"""`pcbench-dashboard`: create a Weights & Biases workspace that compares modes."""

import argparse
import os
import sys
from typing import Any

import wandb
from wandb_workspaces import workspaces
from wandb_workspaces.reports.v2 import interface as panels

# Runs of one condition differ only in their seed, so these are all that is ever averaged.
CONDITION = "condition"
SHOWN = 100  # conditions in a panel


def workspace(entity: str, project: str, sweep: str | None = None) -> workspaces.Workspace:
    sections: dict[str, list[Any]] = {
        "Clean against attacked": [
            _bars("Log-likelihood (nats)", "attack/clean_ll", "attacked/ll", "certified/ll"),
            _bars("Accuracy", "clean/majority", "clean/accuracy", "attacked/accuracy"),
        ],
        "Proven against found": [
            _bars("Accuracy within the budget", "certified/accuracy", "attacked/accuracy"),
            _band("Accuracy against the distance", "band/eps"),
            _band("Accuracy against the changes", "band/h"),
        ],
        "Likelihood against h": [_against_budget("attacked/ll"), _against_budget("certified/ll")],
        "Distance by mode": [
            _bars("Adversarial distance", "distance/median", "distance/mean"),
            _bars("Success rate of the attack", "attack/success_rate"),
        ],
        "Accuracy against noise": [_lines("Accuracy under noise", "noise/sigma", "noise/accuracy")],
        "Training": [
            _lines("Training loss", "epoch", "train/loss"),
            _lines("Validation loss", "epoch", "valid/loss"),
        ],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name=f"Modes of {sweep}" if sweep else "Modes",
        sections=[
            workspaces.Section(name=n, panels=own, is_open=True) for n, own in sections.items()
        ],
        settings=workspaces.WorkspaceSettings(max_runs=SHOWN),
        runset_settings=workspaces.RunsetSettings(
            filters=workspaces.And(workspaces.Metric("Group") == sweep) if sweep else "",
            groupby=[workspaces.Config(CONDITION)],
            order=[workspaces.Ordering(workspaces.Config(CONDITION), ascending=True)],
        ),
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("pcbench-dashboard", description=__doc__)
    parser.add_argument("--entity", default=os.environ.get("WANDB_ENTITY"), help="default: yours")
    parser.add_argument("--project", default=os.environ.get("WANDB_PROJECT", "pcbench"))
    parser.add_argument("--sweep", help="the W&B group of one sweep; default: all of the project")
    options = parser.parse_args(arguments)
    try:
        entity = options.entity or wandb.Api().default_entity
        print(workspace(str(entity), options.project, options.sweep).save().url)
    except (wandb.Error, OSError) as error:
        sys.exit(f"error: W&B did not create the workspace ({error}). Try `wandb login`.")


def _bars(title: str, *metrics: str) -> panels.BarPlot:
    return panels.BarPlot(
        title=title,
        metrics=list(metrics),
        groupby=panels.Config(CONDITION),
        groupby_aggfunc="mean",
        groupby_rangefunc="minmax",
        max_runs_to_show=SHOWN,
        max_bars_to_show=SHOWN * len(metrics),
    )


def _band(title: str, x: str) -> panels.LinePlot:
    return _lines(f"{title}, between proven and found", x, f"{x}_proven", f"{x}_found")


def _lines(title: str, x: str, *y: str) -> panels.LinePlot:
    return panels.LinePlot(
        title=title,
        x=x,
        y=list(y),
        title_x=x,
        title_y=", ".join(y),
        groupby=panels.Config(CONDITION),
        groupby_aggfunc="mean",
        groupby_rangefunc="minmax",
        max_runs_to_show=SHOWN,
    )


def _against_budget(metric: str) -> panels.ScatterPlot:
    return panels.ScatterPlot(
        title=f"{metric} against h", x=panels.Config("h"), y=panels.SummaryMetric(metric)
    )
