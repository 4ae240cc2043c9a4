import pytest

from ledger import InputError
from ledger.experiments.splits.split import Case
from ledger.experiments.splits.traits import Trait


def labelled(**labels):
    return Case("a", None, None, labels)


@pytest.mark.parametrize("name", ["tier", "Tier", "labels.tier", "Labels.Tier"])
def test_a_header_may_be_spelt_as_a_tables_is(name):
    case = labelled(**{"Labels.Tier": "gate"})
    Trait.parse(name).require([case])
    assert Trait.parse(name).of(case) == "gate"


def test_a_number_may_be_spelt_as_a_tables_is():
    assert Trait.parse("gold > 0,25").holds(labelled(gold="0,5"))
    assert not Trait.parse("gold > 1500").holds(labelled(gold="1 234,5"))
    with pytest.raises(InputError, match="'1,234', which is not a number"):
        Trait.parse("gold > 2").holds(labelled(gold="1,234"))
