"""Table 2: recovery under each forgetting objective."""

import pandas as pd

from kau.study.analysis.measurements import Measurements
from kau.study.tables import table18


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return the depth and recovery columns of Table 18."""
    column_pattern = r"^(dataset|backbone|method|n_(seeds|report|full)|depth|exrec(_std)?$|leak|rer(_std)?$|reduction)"
    return table18.build_table(measurements).filter(regex=column_pattern)
