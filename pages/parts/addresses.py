"""Where each page is."""

from riskcore.attacks import ATTACKS
from riskcore.kinds import Form

PAGES = {
    "Overview": "app.py",
    "Data": "pages/data.py",
    **{attack.title: f"pages/{attack.key}.py" for attack in ATTACKS},
    "Trade-offs": "pages/tradeoffs.py",
    "Decision": "pages/decision.py",
}


def title_for(form: Form) -> str:
    """Return the title of the first page that attacks releases of this form."""
    return next(attack.title for attack in ATTACKS if attack.form == form)
