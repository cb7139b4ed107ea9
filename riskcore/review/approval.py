"""Whether a review's decision stands, and whom a release is for."""

import datetime
from collections.abc import Iterator

from riskcore.core.settings import Budget
from riskcore.core.stats import listed
from riskcore.core.verdict import Objection
from riskcore.review.file import Review
from riskcore.review.workspace import Workspace

SIGN = "Sign it with `riskcore sign`, or on the Decision page."
PUBLICATION = "publication"


def lapsed(review: Review, workspace: Workspace) -> list[str]:
    """Return the parts of the review that have changed since its decision was signed."""
    signed = review.decision.signed
    if not signed:
        return []
    now = review.digests
    held = (entry for entry in review.files if entry.key in workspace.files)
    if any(workspace.file(entry).sha256 != entry.sha256 for entry in held):
        now["files"] = "changed"
    return [part for part in now | signed if signed.get(part) != now.get(part)]


def amended(before: Review, after: Review) -> Review:
    """Return `after` under the signature of `before`, for a change that needs no new one. What had lapsed still has."""
    then = before.digests
    now = after.digests
    signed = {part: now[part] if digest == then.get(part) else "" for part, digest in before.decision.signed.items()}
    return after.put("decision.signed", signed)


def stands(review: Review, workspace: Workspace) -> bool:
    """Return whether the review is approved, and nothing has ended that."""
    return review.decision.approves and not _why_void(review, workspace)


def objections(review: Review, workspace: Workspace, exporting: bool = False) -> Iterator[Objection]:
    """Yield what the review's decision and budget hold against a pass, whatever the attacks find."""
    decision = review.decision
    if decision.outcome == "rejected":
        yield Objection("fail", "The review's outcome is 'rejected'.")
    if review.notice:
        yield Objection("doubt", review.notice)
    if decision.approves and (why := _why_void(review, workspace)):
        yield Objection("doubt", why)
    elif exporting and not decision.approves and (wanted := unstated(review.budget, "", "")):
        yield Objection("doubt", f"Nothing leaves under this budget until the review is signed. {wanted}")
    yield from (Objection("note", text) for text in statements(review))


def _why_void(review: Review, workspace: Workspace) -> str:
    """Return why an approval does not stand, or nothing if it does."""
    decision = review.decision
    if not decision.signed:
        return f"The review is marked approved, but it is not signed. {SIGN}"
    if parts := lapsed(review, workspace):
        return f"The approval has lapsed: the {listed(parts)} changed after it was signed. Sign again."
    if decision.next_review and decision.next_review < datetime.date.today():
        return f"The approval expired on {decision.next_review}. Review the data, and sign again."
    if wanted := unstated(review.budget, decision.recipient, decision.reason):
        return f"The approval does not cover its budget. {wanted} Sign again."
    return ""


def unstated(budget: Budget, recipient: str, reason: str) -> str:
    """Return what an approval under this budget must still say, if anything."""
    if budget.is_looser and not (recipient.strip() and reason.strip()):
        looser = "The budget is looser than the default for publication"
        return f"{looser}, so name the recipient and give the reason (--recipient, --reason)."
    if budget.has_more_releases and not reason.strip():
        return f"The budget allows more than {Budget().releases:g} releases, so give the reason (--reason)."
    return ""


def audience(review: Review) -> str:
    """Return whom a pass is for."""
    recipient = (review.origin or review).decision.recipient.strip()
    if recipient:
        return recipient
    return "a named recipient" if review.budget.is_looser else PUBLICATION


def statements(review: Review) -> Iterator[str]:
    """Yield what every verdict under this budget has to say of it."""
    budget = review.budget
    if budget.is_looser:
        yield f"Not for publication: the budget is looser than the default, and a pass is for {audience(review)} alone."
    if budget.has_more_releases:
        total = f"ε = {budget.releases * budget.epsilon:g} and δ = {budget.releases * budget.delta:.2g}"
        yield f"The budget allows {budget.releases:g} releases with noise, which add up to {total}."
