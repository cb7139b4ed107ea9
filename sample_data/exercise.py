"""Attack the sample under settings that between them reach every compiled loop. Building the package runs this."""

from riskcore.review.assessment import assess
from riskcore.review.file import from_toml
from riskcore.review.workspace import SAMPLE_REVIEW, Workspace

review = from_toml(SAMPLE_REVIEW.read_bytes(), SAMPLE_REVIEW.name)
workspace = Workspace.beside(review, [SAMPLE_REVIEW.parent])
for path, value in [
    ("points.k", 1),
    ("points.places", "groups"),
    ("trips.k", 5),
    ("trips.places", "masked"),
    ("traces.rotate", "week"),
]:
    assess(review.put(f"controls.{path}", value), workspace).figures()
