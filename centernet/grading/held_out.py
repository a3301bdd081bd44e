"""Keeping figures honest: no image that trained a model passes for held out."""

from collections.abc import Sequence

from centernet.console import counted
from centernet.datasets.dataset import Dataset, Sample
from centernet.errors import UserError
from centernet.spec import Provenance


def held_out_samples(
    samples: list[Sample], split: str, dataset: Dataset, models: Sequence[tuple[str, Provenance]]
) -> tuple[list[Sample], list[str]]:
    """The samples that may be graded as `split`, and what must be said about them."""
    notes = []
    for name, provenance in models:
        seen, chosen_on = set(provenance.seen), set(provenance.chosen_on)
        fresh = [sample for sample in samples if sample.fingerprint not in seen]
        count = len(samples) - len(fresh)
        if count and split not in ("val", "test"):
            notes.append(f"NOT A VALIDATION FIGURE: {name} was trained on {count:,} of these images.")
            continue
        # A fine-tuned run validates on what its forerunner left unseen, however little that is.
        its_own = bool(fresh) and {sample.fingerprint for sample in fresh} == chosen_on
        if count > len(fresh) and not its_own:
            other_cut = (
                None not in (provenance.split_seed, dataset.split_seed) and provenance.split_seed != dataset.split_seed
            )
            mend = (
                f"it validates with --split-seed {provenance.split_seed}" if other_cut else "grade it on other images"
            )
            raise UserError(
                f"{name} was trained on {count:,} of these {len(samples):,} {split} images, which is no "
                f"validation; {mend}, or ask for --split all"
            )
        if count:
            notes.append(f"Left out {counted(count, 'image')} that {name} was trained on.")
        samples = fresh
    choosers = [name for name, p in models if not set(p.chosen_on).isdisjoint(s.fingerprint for s in samples)]
    if choosers:
        names = ", ".join(choosers)
        better = " `--split test` does not." if "test" in dataset.splits and split != "test" else ""
        notes.append(f"These images chose the checkpoint and threshold of {names}, which flatters a little.{better}")
    return samples, notes
