"""Attack a location or payments dataset before you publish it.

The names below are the public interface. The modules behind them may change in any release.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riskcore.api import (
        GateResult,
        JoinSpec,
        check_review,
        coloc_gate,
        cross_release_gate,
        encounter_strength,
        escalation_curve,
        mask_points,
        recommend_review,
        release,
        save_review,
        sign_review,
        simulate_join,
        supplier_gate,
        suppress_rare_cells,
    )
    from riskcore.attacks.curve import JoinResult
    from riskcore.attacks.suppliers.zipf import ZipfModel, zipf_model
    from riskcore.core.errors import InputError

__all__ = [
    "GateResult",
    "InputError",
    "JoinResult",
    "JoinSpec",
    "ZipfModel",
    "check_review",
    "coloc_gate",
    "cross_release_gate",
    "encounter_strength",
    "escalation_curve",
    "mask_points",
    "recommend_review",
    "release",
    "save_review",
    "sign_review",
    "simulate_join",
    "supplier_gate",
    "suppress_rare_cells",
    "zipf_model",
]
_MODULES_BESIDE_API = {
    "JoinResult": "attacks.curve",
    "ZipfModel": "attacks.suppliers.zipf",
    "zipf_model": "attacks.suppliers.zipf",
}


def __getattr__(name: str) -> Any:
    """Load a public name on first use, so that the command line can catch a library's failure to load."""
    if name not in __all__:
        raise AttributeError(f"module 'riskcore' has no attribute '{name}'")
    module = _MODULES_BESIDE_API.get(name, "api")
    return resolve_name(f"riskcore.{module}:{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
