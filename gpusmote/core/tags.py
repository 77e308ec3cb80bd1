"""scikit-learn's estimator tags, with the fields that imbalanced-learn adds for samplers."""

from dataclasses import dataclass, field

from sklearn.utils import InputTags, Tags, TargetTags


@dataclass
class _InputTags(InputTags):
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):
    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


def sampler_tags(*, sparse: bool) -> Tags:
    inputs = _InputTags(sparse=sparse, categorical=True, string=True, allow_nan=True)
    return _Tags(estimator_type="sampler", target_tags=TargetTags(required=True), input_tags=inputs)
