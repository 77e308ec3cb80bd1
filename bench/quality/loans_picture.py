"""The README's picture: real bad loans beside those that SMOTE and CrossoverSMOTE make."""

import argparse

from matplotlib.figure import Figure

from examples.demo import loans
from gpusmote import SMOTE, CrossoverSMOTE

COLUMNS = {"int_rate": "Interest rate (%)", "funded_amnt": "Amount ($)"}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="docs/images/loans.png")
    X, y = loans()
    real = X[y == "bad"]
    panels = {"Real bad loans": real}
    for sampler in (SMOTE, CrossoverSMOTE):
        new, _ = sampler(random_state=0).fit(X, y).sample(0, len(real))
        panels[f"Made by {sampler.__name__}"] = new

    figure = Figure(figsize=(9, 2.9), layout="constrained")
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True)
    for ax, (title, rows) in zip(axes, panels.items(), strict=True):
        color = "tab:blue" if rows is real else "tab:orange"
        ax.scatter(*(rows[name] for name in COLUMNS), s=6, alpha=0.6, linewidths=0, color=color)
        ax.set(title=title, xlabel=COLUMNS["int_rate"])
    axes[0].set(ylabel=COLUMNS["funded_amnt"])
    figure.savefig(parser.parse_args(arguments).out, dpi=100)


if __name__ == "__main__":
    main()
