"""An HMM's forecasts as records and as a table."""

from typing import Any

import numpy as np

from suffice.core.text import table
from suffice.data.sequences import Sequences


def forecast_records(model: Any, data: Sequences, steps: int) -> list[dict[str, Any]]:
    """A record for each step after each sequence."""
    return [
        {"sequence": key, "step": step, "states": mixture.weights, **_described(mixture)}
        for key, own in zip(data.keys, data, strict=True)
        for step, mixture in enumerate(model.forecast(own, steps), 1)
    ]


def _described(mixture: Any) -> dict[str, Any]:
    layout = mixture._layout
    if layout[0] == "number":
        low, high = mixture.quantile([0.025, 0.975])
        return {"mean": mixture.mean, "sd": mixture.sd, "low": low, "high": high}
    if layout[0] == "symbol":
        return {"probs": dict(zip(layout[1], mixture.pdf(list(layout[1])), strict=True))}
    means = mixture.weights @ np.array([_centre(component) for component in mixture.components])
    return {"mean": dict(zip(layout[2] or range(layout[1]), means, strict=True))}


def forecast_code(model: Any, steps: int) -> list[str]:
    """The Python for the same numbers, from the ranking `result` and the sequences `data`."""
    layout, shown = model._layout, "ahead.weights @ [own.mean for own in ahead.components]"
    if layout[0] == "number":
        shown = "ahead.mean, ahead.sd, ahead.quantile([0.025, 0.975])"
    elif layout[0] == "symbol":
        shown = f"ahead.pdf({list(layout[1])!r})"
    elif hasattr(model.emissions[0], "parts"):
        shown = "ahead"
    return [
        "for key, sequence in zip(data.keys, data):",
        f"    for step, ahead in enumerate(result.best.model.forecast(sequence, {steps}), 1):",
        f"        print(key, step, ahead.weights, {shown})",
    ]


def _centre(model: Any) -> Any:
    """The mean of each column; NaN for labels."""
    if hasattr(model, "parts"):
        return [part.mean if part._layout[0] == "number" else np.nan for part in model.parts]
    return model.mean


def forecast_text(records: list[dict[str, Any]], several: bool) -> str:
    lines = [dict(_cells(record)) for record in records]
    headings = [heading for heading in lines[0] if several or heading != "sequence"]
    rows = [headings, *[[line[heading] for heading in headings] for line in lines]]
    title = "Forecast" + " (low to high holds 95%)" * ("low" in headings)
    return f"{title}\n{table(rows, '>' * len(headings))}"


def _cells(record: dict[str, Any]) -> Any:
    for name, value in record.items():
        if name == "states":
            yield from ((f"P(state {j})", f"{p:.3f}") for j, p in enumerate(value))
        elif isinstance(value, dict):
            yield from (
                (f"{'P' if name == 'probs' else name}({key})", f"{x:.6g}")
                for key, x in value.items()
            )
        else:
            yield name, f"{value:.6g}" if isinstance(value, float) else str(value)
