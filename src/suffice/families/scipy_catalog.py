"""SciPy's families by name, and the domains of their parameters."""

import math
from functools import cache
from typing import Any

from suffice.core.domains import LOCATION, REAL, SCALE, WHOLE, Domain, between
from suffice.core.errors import ModelError


def scipy_family(dist: Any) -> Any:
    """SciPy's own instance if `dist` is its name or a copy of it; otherwise `dist` itself."""
    from scipy import stats

    kinds = stats.rv_continuous, stats.rv_discrete
    known = vars(stats).get(dist if isinstance(dist, str) else getattr(dist, "name", None))
    if isinstance(known, kinds) and (isinstance(dist, str) or type(known) is type(dist)):
        return known
    if not isinstance(dist, kinds):
        raise ModelError(
            "from_scipy takes a continuous or discrete distribution of one variable, such as "
            f"scipy.stats.gamma or scipy.stats.gamma(2); not {dist!r:.60}."
        )
    return dist


@cache
def domains_of(family: Any) -> dict[str, Domain]:
    shapes = [name.strip() for name in (family.shapes or "").split(",") if name]
    found: dict[str, Domain] = dict.fromkeys(shapes, LOCATION)
    # SciPy records its shapes' domains privately. Without them, it rejects bad values by NaN.
    for info in getattr(family, "_shape_info", list)():
        ends = (round(end, 9) if abs(end) < 1e300 else end * math.inf for end in info.domain)
        domain = between(*ends)
        # The negative binomial's n is recorded as whole, but any positive number is allowed.
        whole = info.integrality and family.name != "nbinom"
        found[info.name] = WHOLE if whole else LOCATION if domain is REAL else domain
    return found | {"loc": LOCATION} | ({"scale": SCALE} if hasattr(family, "pdf") else {})
