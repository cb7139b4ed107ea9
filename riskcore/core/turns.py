from riskcore.core.threads import in_turn, meanwhile  # noqa: F401
