"""The captions of the tables and figures, and the experiments that each one needs."""

from collections.abc import Collection
from typing import NamedTuple


class Output(NamedTuple):
    """The specification of one table or figure."""

    experiments: tuple[str, ...]
    caption: str
    allows_partial: bool = False
    """Whether any one of `experiments` is sufficient to build the output."""
    latex_columns: str = ""
    """The space-separated columns of the LaTeX file, if not all fit a page. The CSV and Markdown files have all."""

    def is_available(self, experiments: Collection[str]) -> bool:
        """Return whether the output can be built from the results of `experiments`."""
        return (any if self.allows_partial else all)(name in experiments for name in self.experiments)


MEASUREMENT_FILES = (
    "seeds.csv",
    "curves.csv",
    "updates.csv",
    "selection.csv",
    "intervals.csv",
    "oracles.csv",
    "losses.csv",
    "tuned.json",
)
"""The files of an experiment with a grid."""

VERDICT_FILES = ("checks.csv", "stresses.csv")
"""The files of an experiment with an examination."""

INSPECTION_FILES = {"rows": "diagnose", "predictions": "diagnose"}
"""The stems of an experiment's additional files, each with the inspection that produces it."""

_COMPARISON_NOTE = (
    "Each is under its own worst update. Leak compares releases of one depth only, and a depth is matched if it is "
    "within 0.05 of the target. KAU's lead (reduction) is how far its Leak on all reported triples is below the row's."
)
_RECOVERY_COLUMNS = "method depth retain_mrr exrec leak leak_std rer leak_full leak_full_low"
_VARIANT_COLUMNS = "method depth retain_mrr leak leak_std leak_full reduction reduction_low"
_MAIN = ("main",)
_DEPTHS = ("depths",)
_VARIATIONS = ("sensitivity", "training_seeds")

TABLES = {
    "table1": Output(
        _MAIN,
        "Forgetting, utility and recovery, with each method under its own worst update and at its peak epoch. "
        "Mean and standard deviation over seeds. ExRec, Leak and RER are read on the probe's report half, as in the "
        "paper. Depth and the full Leak, with its 95% interval, are read on all reported triples. Methods that are "
        "not the paper's come last.",
        latex_columns=_RECOVERY_COLUMNS,
    ),
    "table2": Output(
        ("objectives",), f"Alternative forgetting objectives. {_COMPARISON_NOTE}", latex_columns=_RECOVERY_COLUMNS
    ),
    "table8": Output(
        _MAIN,
        "KAU against each baseline: two-sided Welch and Mann–Whitney tests on the seeds' Leak, "
        "and KAU's lead on all reported triples, with its 95% paired bootstrap interval over triples.",
        latex_columns="method kau_leak leak welch_p mann_whitney_p reduction reduction_low",
    ),
    "table9": Output(
        _MAIN,
        "Leak on all reported triples against oracles retrained from different seeds, "
        "at each method's chosen update and epoch.",
    ),
    "table11": Output(
        _MAIN, "The second data set in full, or the first if there is no other.", latex_columns=_RECOVERY_COLUMNS
    ),
    "table12": Output(
        _MAIN,
        "Leak across the update grid: the maximum over the updates that share a level, each at its own peak "
        "epoch, on the probe's report half. The ratio is KAU's to the row's.",
    ),
    "table13": Output(
        ("main", "never_trained"),
        "Leak when the update holds never-trained edges only, beside the standard update.",
        latex_columns="method leak_full standard_leak_full percent_of_standard kau_ratio standard_kau_ratio",
    ),
    "table14": Output(
        ("diagnostics",),
        "Which rows carry the change in forget MRR under a method's chosen update: the change when only those "
        "updated rows are put in, and its percentage of the whole change. The difference between a release and the "
        "oracle is Leak. A percentage of a change within noise is left out.",
        latex_columns="method model change involved relations involved_percent others_percent relations_percent",
    ),
    "table15": Output(
        ("diagnostics",),
        "Recovery (the fall in a fact's score under the update) by quintile of the recovery that KAU's response "
        "predicts, on the probe.",
    ),
    "table16": Output(
        ("diagnostics",),
        "Three forms of the response as per-fact predictors of recovery, on the probe: correlations and mean levels.",
    ),
    "table17": Output(("ablations",), f"KAU's ablations. {_COMPARISON_NOTE}", latex_columns=_VARIANT_COLUMNS),
    "table18": Output(
        ("objectives",),
        f"Alternative forgetting objectives in full. {_COMPARISON_NOTE}",
        latex_columns=_VARIANT_COLUMNS,
    ),
    "add_ons": Output(
        ("add_ons",),
        f"GraphDPO with defences against relearning. {_COMPARISON_NOTE}",
        latex_columns="method depth retain_mrr leak_full saving reduction reduction_low",
    ),
    "beyond": Output(
        ("beyond",),
        f"Our own method, overshoot, beside KAU with and without the same fine-tuning. {_COMPARISON_NOTE}",
        latex_columns="method depth retain_mrr leak_full leak_full_low optimizer_steps retain_passes cpu_seconds",
    ),
    "verdicts": Output(
        ("controls",),
        "The verdict on each method and control, and on a held-out oracle, with the value of each check. "
        "leak is a percentage of what retraining erases; learning, test and neighbours are shares of the oracles'.",
        latex_columns="method verdict depth leak distance auc learning test neighbours lengths",
    ),
    "outside": Output(
        ("outside",),
        "Leak at its peak under two updates of the grid and four beyond it, with 95% intervals over facts.",
    ),
    "calibration": Output(
        ("calibration",),
        "Candidate levels of the grid, measured on the oracle alone, under the loss with the higher validation MRR. "
        "Retention is the percentage of its retained MRR, the gain is in the new triples' MRR, and a cell is "
        "stable if its forget MRR has not fallen beyond noise. "
        "The benign levels with the largest mean gain are chosen.",
        latex_columns="loss neighbours rates min_retention mean_new_gain stable_cells benign chosen",
    ),
    "settings": Output(_MAIN, "The settings that tuning chose. The epochs are those that the first seed ran."),
    "leads": Output(
        ("main", "training_seeds"),
        "The percentage by which KAU's Leak is below each baseline's, with its 95% interval over triples, and its "
        "standard deviation (sd) over unlearning seeds and over training seeds. The overall interval includes the "
        "variation over training seeds, where that was measured.",
        latex_columns="method reduction reduction_low unlearning_seed_sd training_seed_sd overall overall_low",
    ),
    "sensitivity": Output(
        _VARIATIONS,
        "KAU's lead over each baseline as one assumption changes at a time, with 95% intervals over triples. There "
        "is no lead over a baseline whose Leak is within noise of zero.",
        allows_partial=True,
        latex_columns="variation method kau_depth depth kau_leak_full leak_full reduction reduction_low",
    ),
    "cost": Output(
        _MAIN,
        "Seconds to make one release, against retraining. Compiling and file access are left out.",
        latex_columns="method seconds seconds_std cpu_seconds threads speedup_over_retraining",
    ),
    "claims": Output(
        ("main", "depths", "never_trained", "add_ons", "objectives", "ablations", "diagnostics"),
        "Each quantitative claim of the paper, with our measurement on the same data set and a computed verdict. "
        "Recovery is read on the probe's report half, with 95% intervals over seeds.",
        allows_partial=True,
        latex_columns="claim aspect paper ours verdict",
    ),
}

FIGURES = {
    "figure2": Output(
        _MAIN,
        "Relearning curves under the grid's strongest update: forget MRR of each release and of the oracle (dashed), "
        "and Leak, on the selection triples.",
    ),
    "figure3": Output(_DEPTHS, "RER against forgetting depth. Points are means and bars span the seeds."),
    "figure4": Output(_MAIN, "Training loss of the original and of the oracle. The band spans the oracle's seeds."),
    "figure5": Output(
        _DEPTHS, "Retained MRR at release, as a share of the oracle's, against depth. Bars span the seeds."
    ),
    "figure6": Output(_DEPTHS, "RER by update epoch, for each target depth. Bands span the seeds."),
    "sensitivity": Output(
        _VARIATIONS,
        "KAU's lead as one assumption changes at a time. Lines are 95% intervals over triples.",
        allows_partial=True,
    ),
    "comparison": Output(
        ("controls",),
        "Releases at depth 0.7 to 1.3: their Leak, and their distance to the oracles as a multiple of that between "
        "two oracles, against their MRR on the forgotten facts' neighbours. Lower right is better.",
    ),
}
