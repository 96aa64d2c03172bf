"""The bank of models whose columns are independent: a bank for each column, or group of them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Context, Draw, GroupBank, make_bank
from suffice.banks.tables import SymbolBank
from suffice.core.statistics import Each
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.tables import describe_column


class ProductBank(GroupBank):
    def __init__(self, templates: Sequence[Any], context: Context) -> None:
        self.templates, self.size, count = templates, len(templates), len(templates[0].parts)
        # Questionnaires have many symbolic columns, which one bank takes together.
        symbolic = tuple(
            c
            for c in range(count)
            if all(hasattr(t.parts[c], "_outcomes") and not t.parts[c]._prior for t in templates)
            and context.rows is not None
            and not context.rows.column(c).censored
        )
        #: The column of each bank, or its tuple of columns.
        self.groups: list[Any] = [c for c in range(count) if c not in symbolic]
        parts = [make_bank(self._of(templates, c), context.column(c)) for c in self.groups]
        self.names = [f", in {describe_column(templates[0].columns, c)}" for c in self.groups]
        self.cautions = [
            f"All values are equal{name}."
            for name, p in zip(self.names, parts, strict=True)
            if p.cautions
        ]
        if symbolic:
            parts.append(SymbolBank(self._of(templates, symbolic), context))
            self.groups.append(symbolic)
            self.names.append("")
        super().__init__(parts)
        self.width = count + max(part.width for part in parts)

    @staticmethod
    def _of(models: Sequence[Any], group: Any) -> list[Any]:
        if isinstance(group, int):
            return [model.parts[group] for model in models]
        return [tuple(model.parts[c] for c in group) for model in models]

    @property
    def _located(self) -> Any:
        return zip(self.parts, self.groups, strict=True)

    def _rows_of(self, part: int, rows: Rows) -> Rows:
        return rows.column(self.groups[part])

    def holding(self, models: Sequence[Any]) -> Self:
        return self._with(parts=[part.holding(self._of(models, g)) for part, g in self._located])

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        return self._with(
            parts=[part.started(rows.column(g), weights, draw) for part, g in self._located]
        )

    def models(self) -> list[Any]:
        found: list[dict[int, Any]] = [{} for _ in self.templates]
        for part, group in self._located:
            for own, filled in zip(found, part.models(), strict=True):
                own.update(
                    {group: filled} if isinstance(group, int) else zip(group, filled, strict=True)
                )
        pairs = zip(self.templates, found, strict=True)
        return [template._with(parts=tuple(own[c] for c in sorted(own))) for template, own in pairs]

    def log_likelihoods(self, block: Rows) -> Floats:
        terms = (part.log_likelihoods(block.column(group)) for part, group in self._located)
        total = next(terms)
        for term in terms:
            total += term
        return total

    def expect(self, block: Rows, weights: Floats) -> Any:
        return Each(part.expect(block.column(group), weights) for part, group in self._located)

    def flaws(self) -> list[str | None]:
        by_member = zip(*[part.flaws() for part in self.parts], strict=True)
        return [
            next((flaw + name for flaw, name in zip(own, self.names, strict=True) if flaw), None)
            for own in by_member
        ]

    def log_widths(self) -> Floats:
        return np.concatenate([part.log_widths() for part in self.parts], axis=1)

    def features(self, rows: Rows) -> Floats:
        return np.hstack([part.features(rows.column(group)) for part, group in self._located])
