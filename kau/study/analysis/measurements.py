"""Reading the compact measurements that all tables and figures are made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from kau.support.errors import KauError
from kau.support.files import read_json, write_text

SETTING = ["dataset", "backbone"]
ARM = [*SETTING, "method"]
REFERENCES = ("original", "oracle", "oracle-2")
"""Rows that are not unlearning methods."""


class Measurements:
    """Files named `<experiment>/<name>.csv`. Files of one name, from runs on different settings, are concatenated."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files: dict[tuple[str, str], list[Path]] = {}
        for file in files:
            self._files.setdefault((file.parent.name, file.stem), []).append(file)
        self.experiments = {experiment for experiment, _ in self._files}

    def read(self, name: str, experiment: str = "main") -> pd.DataFrame:
        """Return the rows of all files `<experiment>/<name>.csv`.

        Raises:
            KauError: There is no such file, or two files contain the same data set and backbone.
        """
        files = self._files.get((experiment, name))
        if files is None:
            raise KauError(f"measurements/{experiment}/{name}.csv is missing")
        frames = [
            pd.read_csv(file, dtype=dict.fromkeys(ARM, str), keep_default_na=False, na_values=[""]) for file in files
        ]
        file_by_setting: dict[tuple[str, str], Path] = {}
        for file, file_frame in zip(files, frames, strict=True):
            for setting in file_frame.groupby(SETTING).groups:
                if file_by_setting.setdefault(setting, file) != file:
                    raise KauError(
                        f"{file_by_setting[setting]} and {file} both have {' with '.join(setting)}; "
                        "remove one of the files"
                    )
        frame = pd.concat([file_frame for file_frame in frames if len(file_frame)] or frames, ignore_index=True)
        if name == "intervals":
            # A reduction is undefined unless the Leak in its denominator is significantly above 0.
            frame.loc[~(frame["leak_full_low"] > 0), ["reduction", "reduction_low", "reduction_high"]] = float("nan")
        return frame

    def has_measurement(self, name: str, experiment: str = "main") -> bool:
        """Return whether every run of `experiment` has the measurement `name`."""
        return len(self._files.get((experiment, name), [])) == len(self._files.get((experiment, "seeds"), []))

    def read_tuned_settings(self, experiment: str = "main") -> list[dict[str, Any]]:
        """Return one dictionary per tuned arm, with its labels and its `settings`."""
        return [arm for file in self._files.get((experiment, "tuned"), []) for arm in read_json(file)]

    def read_method_rows(self, name: str, experiment: str = "main") -> pd.DataFrame:
        """Return the result of `read` without the rows of the original and the oracles."""
        frame = self.read(name, experiment)
        return frame[~frame["method"].isin(REFERENCES)]


def write_measurement(file: Path, frame: pd.DataFrame) -> None:
    """Write `frame` as CSV, with eight significant digits and no index."""
    write_text(file, frame.to_csv(index=False, float_format="%.8g", lineterminator="\n"))
