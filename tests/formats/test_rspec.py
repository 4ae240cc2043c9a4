import json

from tests.formats.runner_samples import histories, read_text


def example(position, description, status):
    return {
        "id": f"./spec/cart_spec.rb[1:{position}]",
        "file_path": "./spec/support/shared.rb",
        "full_description": description,
        "status": status,
        "pending_message": None,
    }


def trials_of(folder, *examples, **summary):
    summary |= {"example_count": len(examples)}
    report = {"messages": ["cannot load"], "examples": examples, "summary": summary}
    return read_text(folder, "rspec-json", json.dumps(report))


def test_outcomes_and_ids_in_random_order(tmp_path):
    trials = trials_of(
        tmp_path,
        example(10, "Cart adds", "failed"),
        example(9, "Cart adds", "passed"),
        example(1, "Cart is expected to eq #<Shop::Cart:0x00007f10 @items=[]>", "pending"),
        example(2, "", "crashed"),
    )
    assert histories(trials) == {
        "spec/cart_spec.rb::Cart adds": "passed",
        "spec/cart_spec.rb::Cart adds #2": "failed",
        "spec/cart_spec.rb::Cart is expected to eq #<Shop::Cart>": "skipped",
        "spec/cart_spec.rb::(unnamed)": "failed",
    }


def test_failures_outside_examples(tmp_path):
    (trial,) = trials_of(tmp_path, errors_outside_of_examples_count=1)
    assert histories([trial]) == {"(run)": "failed"}
    assert trial["message"] == "cannot load"
    trials = trials_of(tmp_path, example(1, "a", "passed"), failure_count=1)
    assert histories(trials)["(run)"] == "failed"
