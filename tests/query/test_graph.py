import random

from ledger.query import graph
from ledger.records.batch import Batch, ancestry


def test_it_agrees_with_a_plain_walk_whatever_it_was_asked_before(monkeypatch):
    """Clocks disagree here, and some parents are absent."""
    monkeypatch.setattr(graph, "_MOST_HEADS_KEPT", 4)
    draw, names = random.Random(1), [f"b{number}" for number in range(60)]
    held = {}
    for place, name in enumerate(names[2:], 2):
        parents = draw.choices(names[max(place - 6, 0) : place], k=draw.randint(0, 3))
        held[name] = Batch(name, parents, f"{place + draw.randint(0, 9):03}", False, 0, 0)
    walker = graph.BatchGraph(held)
    for _ in range(500):
        heads, without = (
            draw.sample(names, draw.choice(sizes)) for sizes in ([0, 1, 3], [0, 0, 4])
        )
        reached = walker.ancestry(heads, without)
        assert reached == ancestry(held, heads, without)
        parents = {parent for each in reached for parent in held[each].parents}
        assert walker.parents_among(names, reached) == parents
        reached.clear()  # it is the caller's own
