from tests.commands import run_in_process
from tests.support import ROOT


def test_a_comment_leaves_out_the_tier_column_when_no_case_has_a_tier(store):
    run_in_process("import", ROOT / "fixtures/example/reports", "--store", store)
    run_in_process("gate", "--store", store, code=1)
    lines = run_in_process("publish", "--dry-run", "--store", store).out.splitlines()
    top = lines.index("| cases | qualified | more trials needed |")
    assert lines[top + 2] == "| 6 | 5 | 10 |"
