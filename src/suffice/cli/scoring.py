"""The columns that `suffice apply` adds to a table."""

from typing import Any

from suffice.cli.columns import Variable, default_columns, listed_columns, read_variables
from suffice.core.errors import DataError, ModelError
from suffice.data.files import Table
from suffice.models.mixture import Mixture


def added_columns(
    model: Any, source: dict[str, str], table: Table, columns: list[str] | None, impute: bool
) -> dict[str, Any]:
    model._require_filled()
    names, data = _read_for(
        model, source, table, listed_columns(table, columns) if columns else None
    )
    added = {"loglik": model.logpdf(data)}
    if isinstance(model, Mixture):
        added["component"] = model.predict(data)
        added |= {f"probability_{j}": p for j, p in enumerate(model.responsibilities(data).T)}
    if impute:
        if not hasattr(model, "impute"):
            raise ModelError(
                f"--impute needs a model of several normal or t variables, not {model.name}."
            )
        values, sds = model.impute(data)
        for c, name in enumerate(names):
            added |= {f"{name}_imputed": values[:, c], f"{name}_sd": sds[:, c]}
    return added


def _read_for(
    model: Any, source: dict[str, str], table: Table, names: list[str] | None
) -> tuple[list[str], Any]:
    layout = model._layout
    dimension, own = layout[1:3] if layout[0] == "table" else (1, None)
    if layout[0] != "table" and source and not names:
        return [], Variable(**source).read(table, model)
    names = names or [table.find(name) for name in own or ()] or default_columns(table, [])
    if len(names) != dimension:
        raise DataError(
            f"The model has {dimension} variables, but {len(names)} columns were found. "
            "Name them in order with --columns."
        )
    if layout[0] != "table":
        return names, Variable(names[0]).read(table, model)
    return names, read_variables(table, names, model, own)
