"""scikit-learn's base class, as type checkers should see it.

Its own has no annotations, so they would let any subclass take any parameter, misspelt or not.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.metaestimators import available_if

Method = TypeVar("Method", bound=Callable[..., Any])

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


def only_if(check: Callable[[Any], bool]) -> Callable[[Method], Method]:
    """``available_if``, with the method's signature kept."""
    return cast(Callable[[Method], Method], available_if(check))
