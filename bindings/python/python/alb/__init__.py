"""Sparse linear, logistic and Cox regression across parties that each hold a data frame.

>>> import alb
>>> fit = alb.fit(alb.example(), response="cognition", infer="all")
>>> found = fit.coefficients.query("p_holm <= 0.05")

`alb.site` joins a study from this machine, and `alb.sklearn` has estimators for scikit-learn.
"""

from alb import site
from alb._calls import DataWarning, Error, InputError, Text
from alb._fit import Fit, check, example, fit, load
from alb._native import __version__

__all__ = [
    "DataWarning",
    "Error",
    "Fit",
    "InputError",
    "Text",
    "__version__",
    "check",
    "example",
    "fit",
    "load",
    "site",
]
