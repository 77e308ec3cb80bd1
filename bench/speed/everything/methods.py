"""Each sampler, beside the nearest thing in imbalanced-learn, and with data that both take."""

from typing import Any, NamedTuple

import numpy as np
from imblearn import combine, over_sampling, under_sampling
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin

import gpusmote
from gpusmote.samplers.registry import SAMPLERS as METHODS

OTHER_TARGETS = ("SMOTER", "MLSMOTE")  # these have their own benchmark, having no peer here
SHORT_NAMES = {
    kind.__name__: short for short, kind in METHODS.items() if kind.__name__ not in OTHER_TARGETS
}
PEERS = vars(over_sampling) | vars(under_sampling) | vars(combine)
NAMES = sorted(SHORT_NAMES)
DROPPING = [name for name in NAMES if name in vars(under_sampling) | vars(combine)]
LINEAR = ("FastSMOTE", "NDO", "RandomOverSampler", "RandomUnderSampler")
NEARLY_LINEAR = (*LINEAR, "LeafSMOTE", "CrossoverSMOTE")
LEVELS = 6
CLUSTERS = 8


class Method(NamedTuple):
    ours: Any
    peer: Any
    arguments: list  # for the command line

    @property
    def has_same_peer(self):
        return type(self.ours).__name__ == type(self.peer).__name__


class InstantSVM(ClassifierMixin, BaseEstimator):
    """Keeps the SVM's time out of both sides: every third row is a support vector."""

    def fit(self, X, y):
        self.support_ = np.arange(0, X.shape[0], 3)
        return self

    def predict(self, X):
        raise TypeError("Oversamplers read only support_.")


class InstantKMeans(ClusterMixin, BaseEstimator):
    """Keeps the clustering's time out of both sides: rows are dealt out in turn."""

    def __init__(self, n_clusters=CLUSTERS):
        self.n_clusters = n_clusters

    def fit(self, X, y=None):
        self.labels_ = np.arange(X.shape[0]) % self.n_clusters
        return self

    def predict(self, X):
        return self.fit(X).labels_


SHARED = {"random_state": 0, "device": "cpu"}
PARAMETERS = {
    "SVMSMOTE": {"svm_estimator": InstantSVM()},
    "KMeansSMOTE": {"kmeans_estimator": InstantKMeans(), "cluster_balance_threshold": 0.0},
    "SMOTENC": {"categorical_features": [0, 1]},
}


def method(name):
    ours = getattr(gpusmote, name)(**PARAMETERS.get(name, {}))
    stand_in = over_sampling.RandomOverSampler if name in LINEAR else over_sampling.SMOTE
    arguments = ["--method", SHORT_NAMES[name], "--device", "cpu", "--seed", 0]
    arguments += ["--categorical", "x0", "x1"] * (name == "SMOTENC")
    peer = PEERS.get(name, stand_in)(**PARAMETERS.get(name, {}))
    for sampler in (ours, peer):
        sampler.set_params(**{k: v for k, v in SHARED.items() if k in sampler.get_params()})
    return Method(ours, peer, arguments)


def data_for(name, X):
    """The voting methods get their category columns, as ranks of the numbers."""
    n_categories = {"SMOTENC": 2, "SMOTEN": X.shape[1]}.get(name, 0)
    X = X.copy() if n_categories else X
    for column in X.T[:n_categories]:
        column[:] = np.digitize(column, np.quantile(column, np.arange(1, LEVELS) / LEVELS))
    return X
