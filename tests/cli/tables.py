import datetime

import numpy as np
import pyarrow as pa

from tests.catalogue import imbalanced


def mixed_table(counts=(300, 40, 25)):
    """Each of ``count`` and ``seen`` has its kind decided by one row of the largest class."""
    values, y = imbalanced(counts)
    row, lone = np.arange(len(y)), np.flatnonzero(y == 0)[[-1, -9]]
    return pa.table(
        {
            "amount": pa.array(values[:, 0], mask=row % 11 == 0),
            "label": np.array(["ok", "fraud", "refund"])[y],
            "score": values[:, 1],
            "count": np.where(row == lone[0], 2, row % 2),
            "zip": [f"{number % 7:05}" for number in row],
            "vip": row % 3 == 0,
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(days)) for days in row],
            "seen": pa.array((row * 86_400 + (row == lone[1])) * 10**6, pa.timestamp("us")),
        }
    )


def in_memory(sampler, table):
    """What the library gives for the whole table."""
    X, y = sampler.fit_resample(table.drop_columns("label"), table["label"])
    return X.add_column(table.schema.get_field_index("label"), table.field("label"), y)
