"""imbalanced-learn's SMOTE, usable on the smallest KEEL folds."""

import numpy as np
from imblearn.over_sampling import SMOTE


class PeerSMOTE(SMOTE):
    """It refuses a class of five rows or fewer, so such a class gets the neighbours that it has."""

    def fit_resample(self, X, y):
        self.k_neighbors = min(self.k_neighbors, int(np.bincount(y).min()) - 1)
        return super().fit_resample(X, y)
