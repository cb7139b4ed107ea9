"""The controls of a ledger."""

from typing import Literal, Self

from pydantic import Field

from riskcore.core.settings import Fingerprint
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control, choice, for_noise, noise_in_words, threshold, under_noise

Period = Literal["month", "quarter", "year", "none"]
Treatment = Literal["pool", "drop-edges"]
Pseudonyms = Literal["supplier", "buyer", "row", "totals"]
BAND_RATIOS = (1, 1.25, 1.5, 2, 3, 5, 10, 100, 0)
PERIODS = {"month": "by month", "quarter": "by quarter", "year": "by year", "none": "no dates"}
TREATMENTS = {"pool": "Pool as “other”", "drop-edges": "Drop their smallest links"}
FINGERPRINTS = {
    "buyers": "Their buyers",
    "rhythm": "Buyers and payment rhythm",
    "amount": "Buyers, rhythm and total",
    "contract": "Buyers and one contract",
}
PSEUDONYMS = {
    "supplier": "One per supplier",
    "buyer": "One per supplier and buyer",
    "row": "One per payment",
    "totals": "None: totals only",
}


class LedgerControls(DatasetControls):
    """A ledger's defences. `band_ratio` is a band's top over its bottom: 1 keeps amounts exact, 0 withholds them.

    Of `counts`, only the noise applies: `epsilon`, `delta`, `cap` and `clip`.
    """

    band_ratio: float = Field(default=10, ge=0, le=1e6)
    period: Period = "month"
    treatment: Treatment = "pool"
    keep_buyers: int = Field(default=0, ge=0)  # 0 merges none
    pseudonyms: Pseudonyms = "supplier"
    k_covers: Fingerprint = "buyers"  # what k suppliers must share
    merge_spellings: bool = False
    withhold_categories: bool = False

    @property
    def is_totals(self) -> bool:
        return self.pseudonyms == "totals"

    def as_totals(self) -> Self:
        return self.replace(pseudonyms="totals")

    def in_words(self) -> list[str]:
        """Return a phrase for each setting that is in force."""
        words = self._totals_in_words() if self.is_totals else self._rows_in_words()
        if self.withhold_categories:
            words.append("no categories")
        if self.merge_spellings:
            words.append("spellings merged")
        if self.keep_buyers:
            words.append(f"all but {self.keep_buyers} buyers merged")
        if self.pseudonyms in ("buyer", "row"):
            words.append(f"a pseudonym per {self.pseudonyms}")
        return words

    def _totals_in_words(self) -> list[str]:
        totals = "totals by buyer and category"
        if self.is_noisy:
            return [totals, *noise_in_words(self.counts), f"amounts clipped at {self.counts.clip:,}"]
        return [totals, f"k = {self.k}"]

    def _rows_in_words(self) -> list[str]:
        words = [_bands(self.band_ratio), "no dates" if self.period == "none" else f"dates by {self.period}"]
        if self.k == 1:
            return [*words, "k = 1"]
        words.append(f"k = {self.k} by pooling" if self.treatment == "pool" else f"k = {self.k} by dropping edges")
        if self.k_covers != "buyers":
            words.append(f"counted on {FINGERPRINTS[self.k_covers].lower()}")
        return words


def _bands(ratio: float) -> str:
    if ratio > 1:
        return f"{ratio:g}× bands"
    return "exact amounts" if ratio else "no amounts"


BANDS_HELP = "Each band's top is this many times its bottom."
PERIOD_HELP = "How finely dates are published."
CLIP_HELP = "The most that one supplier adds to one total. A higher limit needs more noise."
WIDGETS = (
    Control("bands", "band_ratio", "Mask: amounts", "slider", BAND_RATIOS, _bands, BANDS_HELP),
    Control("period", "period", "Cloak: dates", "slider", tuple(PERIODS), PERIODS.__getitem__, PERIOD_HELP),
    threshold("k_ledger", "k", "Treat suppliers whose fingerprint fewer than k share."),
    *for_noise("ledger"),
    Control(
        "clip_ledger", "counts.clip", "Most from a supplier in a total", "number", help=CLIP_HELP, when=under_noise
    ),
    choice("treatment", "treatment", "Rare suppliers", TREATMENTS),
    choice("covers", "k_covers", "Rare by", FINGERPRINTS),
    choice("pseudonyms", "pseudonyms", "Pseudonyms", PSEUDONYMS),
    Control("keep_buyers", "keep_buyers", "Merge buyers, keeping the largest", "number", help="0 merges none."),
    Control("spellings", "merge_spellings", "Merge spellings of one firm", "switch"),
    Control("categories", "withhold_categories", "Withhold categories", "switch"),
)
