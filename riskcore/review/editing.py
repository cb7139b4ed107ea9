"""Changes to a review that reach further than the one thing that was changed."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from riskcore.attacks.questions import KEYS
from riskcore.core.settings import Adversary, Settings
from riskcore.core.verdict import Choice, Question
from riskcore.io.parts import Input
from riskcore.io.roles import SHARED_ROLES, Role, match_column
from riskcore.kinds import DATASETS, Controls, Dataset
from riskcore.review.answers import answered
from riskcore.review.file import Review
from riskcore.review.workspace import Workspace


def with_inputs(review: Review, inputs: Sequence[Input]) -> Review:
    """Return the review of these files, without the settings about columns, zones or data that have gone."""
    changed = review.replace(inputs=tuple(inputs))
    if _data_of(changed) != _data_of(review):
        changed = changed.replace(alternatives=())
    return changed.replace(
        adversary=_fitted_adversary(changed),
        controls=_fitted(changed.controls, changed),
        pinned=[_fitted(pin, changed) for pin in changed.pinned],
    )


def with_role(roles: Mapping[str, Role], column: str, role: Role) -> dict[str, Role]:
    """Return the columns' roles with one changed. If only one column can have it, the one that did is withheld.

    A latitude and its longitude change places.
    """
    displaced = [] if role in SHARED_ROLES else [name for name in roles if roles[name] == role]
    former = roles.get(column, "")
    swaps = {former[-3:], role[-3:]} == {"lat", "lon"} and former[:-3] == role[:-3]
    return {**roles, **dict.fromkeys(displaced, former if swaps else "withhold"), column: role}


def with_choice(entry: Input, choice: Choice) -> Input:
    """Return the file's entry as it is read once this answer is given."""
    if choice.column is None:
        return entry.put(f"layout.{choice.setting}", choice.value)
    column = match_column(choice.column, entry.layout.columns) or choice.column
    return entry.put("layout.columns", with_role(entry.layout.columns, column, str(choice.value)))


def accepting(entry: Input, names: Sequence[str], among: Collection[str]) -> Input:
    """Return the file with just these accepted for publication, of the columns that there was a choice `among`."""
    others = [name for name in entry.accepted if name not in among]
    return entry.replace(accepted=[*others, *names])


def with_answer(review: Review, workspace: Workspace, question: Question, dataset: Dataset | None) -> Review:
    """Return the review with a question confirmed, about one dataset's files or about the log."""
    if dataset and question.key.partition("=")[0] in KEYS:
        return review.confirming(dataset, question.key)
    return answered(review, workspace, [question.key])


def without_answers(review: Review) -> Review:
    """Return the review with all that was confirmed taken back."""
    inputs = [entry.replace(confirmed=()) for entry in review.inputs]
    return review.replace(inputs=inputs).put("log.confirmed", ())


def _data_of(review: Review) -> list[str]:
    return [entry.sha256 for entry in review.of(*DATASETS)]


def _fitted(controls: Controls, review: Review) -> Controls:
    for dataset in DATASETS:
        fitted = controls.of(dataset)
        if not review.of("zones"):
            fitted = fitted.without_zones()
        columns = [column for entry in review.of(dataset) for column in entry.layout.columns]
        for rule in fitted.rules:
            if not match_column(rule.column, columns):
                fitted = fitted.with_rule(rule.column, None)
        controls = controls.put(dataset, fitted)
    return controls


def _fitted_adversary(review: Review) -> Adversary:
    adversary = review.adversary
    layouts = [entry.layout for entry in review.of("points")]
    columns = [column for layout in layouts for column in layout.columns]
    if not all(match_column(name, columns) for name in adversary.knows or ()):
        adversary = adversary.replace(knows=None)
    if adversary.skew_by:
        attributes = [name for layout in layouts for name in layout.all("attribute")]
        adversary = adversary.replace(skew_by=match_column(adversary.skew_by, attributes))
    return adversary


def taken_back(now: Any, before: Any, after: Any) -> Any:
    """Return the settings as they are now, less only the change from `before` to `after`."""
    if before == after:
        return now
    if not (isinstance(now, Settings) and type(now) is type(before) is type(after)):
        return before
    return now.replace(**{name: taken_back(value, before.get(name), after.get(name)) for name, value in now})


def changed_setting(before: Any, after: Any) -> str:
    """Return the name of the first setting or column that differs, or nothing if there is no one name."""
    if isinstance(before, tuple) and isinstance(after, tuple) and len(before) == len(after):
        return next((changed_setting(*pair) for pair in zip(before, after, strict=True) if pair[0] != pair[1]), "")
    if isinstance(before, Settings | dict) and type(before) is type(after):
        old, new = dict(before), dict(after)
        name = next((name for name in new if old.get(name) != new[name]), "")
        return changed_setting(old.get(name), new.get(name)) or name
    return ""
