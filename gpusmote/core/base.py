"""scikit-learn's base class, as type checkers should see it.

Its own has no annotations, so they would let any subclass take any parameter, misspelt or not.
"""

from typing import TYPE_CHECKING, Any, Self

from sklearn.base import BaseEstimator, OneToOneFeatureMixin

if TYPE_CHECKING:

    class Estimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...
        def set_params(self, **params: Any) -> Self: ...
        def __getstate__(self) -> dict[str, Any]: ...
        def __setstate__(self, state: dict[str, Any]) -> None: ...
        def __getattr__(self, fitted_attribute: str) -> Any: ...

else:

    class Estimator(OneToOneFeatureMixin, BaseEstimator):
        pass
