"""Where the app and its samples are: inside the package once installed, and beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
HOME = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
SAMPLE_REVIEW = HOME / "sample_data" / "review.toml"
