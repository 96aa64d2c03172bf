"""The bank of models whose columns are independent: a bank for each column."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Context, Draw, GroupBank, make_bank
from suffice.core.statistics import Each
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.tables import describe_column


class ProductBank(GroupBank):
    def __init__(self, templates: Sequence[Any], context: Context) -> None:
        by_column = zip(*[template.parts for template in templates], strict=True)
        super().__init__([make_bank(own, context.column(c)) for c, own in enumerate(by_column)])
        self.templates, self.size = templates, len(templates)
        self.width = len(self.parts) + max(part.width for part in self.parts)
        self.names = [describe_column(templates[0].columns, c) for c in range(len(self.parts))]
        self.cautions = [
            f"The values of {name} are all equal."
            for name, part in zip(self.names, self.parts, strict=True)
            if part.cautions
        ]

    def holding(self, models: Sequence[Any]) -> Self:
        by_column = zip(*[model.parts for model in models], strict=True)
        return self._with(
            parts=[p.holding(own) for p, own in zip(self.parts, by_column, strict=True)]
        )

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        parts = [part.started(rows.column(c), weights, draw) for c, part in enumerate(self.parts)]
        return self._with(parts=parts)

    def models(self) -> list[Any]:
        by_member = zip(*[part.models() for part in self.parts], strict=True)
        return [t._with(parts=own) for t, own in zip(self.templates, by_member, strict=True)]

    def log_likelihoods(self, block: Rows) -> Floats:
        total = self.parts[0].log_likelihoods(block.column(0))
        for c, part in enumerate(self.parts[1:], 1):
            total += part.log_likelihoods(block.column(c))
        return total

    def expect(self, block: Rows, weights: Floats) -> Any:
        return Each(part.expect(block.column(c), weights) for c, part in enumerate(self.parts))

    def flaws(self) -> list[str | None]:
        by_member = zip(*[part.flaws() for part in self.parts], strict=True)
        return [
            next(
                (f"{flaw}, in {name}" for flaw, name in zip(own, self.names, strict=True) if flaw),
                None,
            )
            for own in by_member
        ]

    def log_widths(self) -> Floats:
        return np.concatenate([part.log_widths() for part in self.parts], axis=1)

    def features(self, rows: Rows) -> Floats:
        return np.hstack([part.features(rows.column(c)) for c, part in enumerate(self.parts)])
