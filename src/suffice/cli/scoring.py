"""The columns that `suffice apply` adds to a table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suffice.cli.columns import Ordering, Variable, default_columns, read_variables
from suffice.core.errors import DataError, ModelError
from suffice.data.files import Table
from suffice.models.classifier import Classifier
from suffice.models.hmm import HMM
from suffice.models.mixture import Mixture
from suffice.models.projection import Projection


def applicable(model: Any, impute: bool) -> Any:
    model = getattr(model, "model_", None) or getattr(model, "predictive", model)
    if not hasattr(model, "_layout"):
        raise ModelError(
            f"A {type(model).__name__} makes nothing of a row, so it cannot be applied."
        )
    model._require_filled()
    if impute and not hasattr(model, "impute"):
        raise ModelError(
            f"--impute needs a model of several normal or t variables, not {model.name}."
        )
    return model


def of_steps(model: Any, data: Any) -> dict[str, Any]:
    """For each row of some sequences."""
    owners = np.repeat(np.arange(len(data)), data.lengths)[np.argsort(data.positions)]
    added = {name: values[owners] for name, values in of_cases(model, data).items()}
    if isinstance(model, HMM):
        added |= {"state": model.decode(data)} | _probabilities(model.smooth(data), range(model.k))
    return {"sequence_loglik" if name == "loglik" else name: own for name, own in added.items()}


def of_cases(model: Any, data: Any) -> dict[str, Any]:
    """For each row or, for a model of sequences, each sequence."""
    if isinstance(model, Projection):
        return {f"score_{j}": own for j, own in enumerate(model.transform(data).T, 1)}
    if isinstance(model, Classifier):
        return {"predicted": model.predict(data)} | _probabilities(
            model.predict_proba(data), model.classes
        )
    added = {"loglik": model.logpdf(data)}
    if isinstance(model, Mixture):
        added["component"] = model.predict(data)
        added |= _probabilities(model.responsibilities(data), range(model.k))
    return added


def _probabilities(probabilities: Any, names: Any) -> dict[str, Any]:
    return {f"probability_{name}": p for name, p in zip(names, probabilities.T, strict=True)}


def imputed(model: Any, data: Any, names: list[str]) -> dict[str, Any]:
    values, sds = model.impute(data)
    kinds = ("imputed", values), ("sd", sds)
    return {f"{name}_{kind}": own[:, c] for c, name in enumerate(names) for kind, own in kinds}


def reader_for(
    model: Any, table: Table, names: list[str], variable: Variable, ordering: Ordering
) -> tuple[list[str], Callable[[Table], Any]]:
    """The model's columns in a table, and how to read them."""
    layout = model._layout
    dimension, own = layout[1:3] if layout[0] == "table" else (1, None)
    if layout[0] != "table" and variable != Variable() and not names:
        return [], partial(variable.read, model=model)
    names = names or [table.find(name) for name in own or ()]
    names = names or default_columns(table, [ordering.sequence, ordering.order])
    if len(names) != dimension:
        raise DataError(
            f"The model has {dimension} variables, but {len(names)} columns were found. "
            "Name them in order with --columns."
        )
    if layout[0] != "table":
        event = variable.event if variable.event in table.names else None
        return names, partial(Variable(names[0], event).read, model=model)
    return names, partial(read_variables, names=names, model=model, keys=own)
