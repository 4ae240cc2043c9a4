"""Deal cases into parts: the same on every machine, and for any order of cases or parts."""

from collections.abc import Mapping, Sequence

from ledger.errors import InputError, counted
from ledger.experiments.splits.split import Case
from ledger.experiments.splits.traits import Trait
from ledger.records.canonical import canonical_bytes, digest

Stratum = tuple[str, ...]


def draw(
    cases: Sequence[Case],
    sizes: Mapping[str, int],
    seed: str,
    strata: Sequence[Trait] = (),
    *,
    balanced: bool = False,
) -> dict[str, list[Case]]:
    """Each part mirrors the strata of the cases, or if `balanced` has as many of each."""
    if (wanted := sum(sizes.values())) > len(cases):
        raise InputError(f"the parts need {counted(wanted, 'case')}, but there are {len(cases):,}")

    def lot(*name: str) -> str:
        return digest(canonical_bytes([seed, *name]))

    left: dict[Stratum, list[Case]] = {}
    for case in sorted(cases, key=lambda case: lot(case.case_id)):
        left.setdefault(tuple(trait.of(case) for trait in strata), []).append(case)
    parts = {}
    for name, size in sorted(sizes.items()):
        in_turn = sorted(left, key=lambda stratum: lot(name, *stratum))
        weights = {stratum: 1 if balanced else len(left[stratum]) for stratum in in_turn}
        part = []
        for stratum, share in _apportion(size, weights).items():
            if share > len(left[stratum]):
                raise InputError(
                    f"a balanced {name} needs {counted(share, 'case')} of {', '.join(stratum)},"
                    f" but there are {len(left[stratum]):,} left"
                )
            part += left[stratum][:share]
            del left[stratum][:share]
        parts[name] = sorted(part, key=lambda case: case.case_id)
    return parts


def _apportion(size: int, weights: Mapping[Stratum, int]) -> dict[Stratum, int]:
    """By largest remainder; ties go to the earlier."""
    whole = sum(weights.values())
    shares = {stratum: size * weight // whole for stratum, weight in weights.items()}
    by_remainder = sorted(weights, key=lambda stratum: -(size * weights[stratum] % whole))
    for stratum in by_remainder[: size - sum(shares.values())]:
        shares[stratum] += 1
    return shares
