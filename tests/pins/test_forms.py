"""Each way of writing a pin holds when it is true, and fails only when it surely is not."""

import codecs

import pytest

from tests.pins.samples import LABELS, REJECTED, RESULT, sha, spelt

PATH = "runs/a/result.json"
SURE = [
    ("a.md", "| file | SHA-256 |\n|---|---|\n| `runs/a/result.json` | `<hex>` |"),
    ("a.md", "| digest | path | note |\n|---|---|---|\n| <HEX> | runs/a/result.json | kept |"),
    ("a.md", "| file | BLAKE3 |\n|---|---|\n| [the result](/runs/a/result.json) | <b3> |"),
    ("a.md", "The scores are in `runs/a/result.json` (`<8>…`)."),
    ("a.md", "The scores are in `runs/a/result.json` (sha256 `<16>...`)."),
    ("a.md", "The scores are in `runs/a/result.json` (`<8>…<tail>`)."),
    ("a.md", "runs/a/result.json has\nthe SHA-256 <8>."),
    ("a.md", "`<hex>` is the hash of `runs/a/result.json`."),
    ("a.md", "- `runs/a/result.json`: sha256:<hex>"),
    ("a.md", "- `runs/a/result.json`\n  - SHA-256: `<hex>`"),
    ("a.md", "- `runs/a/result.json`: `<sri256>`"),
    ("a.md", "- `runs/a/result.json`: `<sri384>`"),
    ("a.md", "- `runs/a/result.json`: `<sri512>`"),
    ("a.md", "`runs/a/result.json` (git blob `<blob>`)"),
    ("a.md", "`runs\\a\\result.json` (`<hex>`)"),
    ("a.md", "```\n<hex>  runs/a/result.json\n```"),
    ("a.md", "```text\n<hex>  arm A: runs/a/result.json\n```"),
    ("a.md", '```json\n{"path": "runs/a/result.json",\n "sha256": "<hex>"}\n```'),
    ("runs/a/README.md", "`result.json` (`<hex>`)"),
    ("runs/b/README.md", "`a/result.json` (`<hex>`)"),
    ("runs/b/README.md", "`../a/result.json` (`<hex>`)"),
    ("SHA256SUMS", "<hex>  runs/a/result.json\n"),
    ("SHA256SUMS", "# release\n<hex> *./runs/a/result.json\n"),
    ("B3SUMS", "<b3>  runs/a/result.json\n"),
    ("sums.txt", "<512>  runs/a/result.json\n"),
    ("CHECKSUMS", "SHA256 (runs/a/result.json) = <hex>\n"),
    ("CHECKSUMS", "SHA2-256(runs/a/result.json)= <hex>\n"),
    ("runs/a/result.json.sha256", "<hex>\n"),
    ("a.json", '{\n"path": "runs/a/result.json",\n"n": 3,\n"sha256": "<hex>"}'),
    ("a.json", '[{"sha256": "<hex>", "file": "runs\\/a\\/result.json"}]'),
    (
        "a.json",
        '{"path": "data/labels.csv", "labelsPath": "runs/a/result.json", "labelsSha256": "<hex>"}',
    ),
    ("a.json", '{"name": "runs/a/result.json", "digest": {"sha256": "<hex>"}}'),
    ("a.json", '{"sha256": {"runs/a/result.json": "<hex>"}}'),
    ("a.json", '{"files": {"runs/a/result.json": "sha256:<hex>"}}'),
    ("a.json", '{"runs/a/result.json": {"size": 13, "blake3": "<b3>"}}'),
    ("a.jsonl", '{"n": 1}\n{"path": "runs/a/result.json", "integrity": "<sri512>"}\n'),
    ("a.yaml", "# pins\n---\n- path: runs/a/result.json\n  sha256: <hex>\n"),
    ("a.yml", "a: &a [1]\nb: *a\nresult_path: runs/a/result.json\nresult_sha256: '<hex>'\n"),
]
PATHLESS = [
    ("a.md", "Validated, output sha256 <8>…"),
    ("a.md", "The sealed result is `<8>`."),
    ("a.md", "| arm | result |\n|---|---|\n| G | `<16>…` |"),
    ("a.json", '{"resultSha256": "<hex>"}'),
    ("a.yaml", "notes: |\n  First.\n  The result has sha256 <hex>.\n"),
]
OF_SOMETHING_ELSE = [
    ("a.md", "The prompt in `runs/a/result.json` has sha256 `<hex>`."),
    ("a.md", "The canonical JSON of `runs/a/result.json` (`<hex>`)."),
    ("a.md", "`runs/a/result.json` (`<hex>` after it is sorted)"),
    ("a.md", "`runs/a/result.json` (protocol `<8>…`)"),
    ("a.md", "`data/labels.csv` and `runs/a/result.json` (`<hex>`)"),
    ("a.md", "The digest over `runs/a/result.json` is `<hex>`."),
    ("a.md", "See `runs/a/result.json`. SHA-256 `<hex>` seals the run."),
    ("a.md", "`runs/a/result.json` (SHA3-256 `<hex>`)"),
    ("a.md", "`runs/a/` (sha256 `<hex>`)"),
    ("a.md", "| file | run identity |\n|---|---|\n| `runs/a/result.json` | `<hex>` |"),
    ("a.md", "```diff\n<hex>  runs/a/result.json\n```"),
    ("a.md", "`runs/a/result.json` at `<blob>`"),
    ("a.md", "The image is `registry.example/app@sha256:<hex>`."),
    ("a.json", '{"path": "runs/a/result.json", "promptSha256": "<hex>"}'),
    ("a.json", '{"path": "runs/a/result.json", "hash": "<hex>"}'),
    ("a.json", '{"path": "runs/a/result.json", "url": "https://a.example", "sha256": "<hex>"}'),
    ("a.json", '{"promptSha256": {"runs/a/result.json": "<hex>"}}'),
    ("a.json", '{"stdout": "$ sha256sum\\n<hex>  runs/a/result.json\\n"}'),
    ("a.yml", "steps:\n  - uses: actions/checkout@<blob> # v6\n"),
    ("a.yml", "image: app@sha256:<hex>\n"),
    ("requirements.txt", "attrs==25.1.0 \\\n    --hash=sha256:<hex>\n"),
    ("flake.nix", 'src = fetchzip { hash = "<sri256>"; };'),
]
NOISE = """
Case `login-3fa4b2c1` and fix_9a8b7c6d failed on 20260801, after 12345678 tokens; it was defaced.
Colour #a1b2c3d4, id 123e4567-e89b-12d3-a456-426614174000, <https://a.example/commit/<blob>>.
"""


def line_of_pin(template):
    return template[: template.index("<")].count("\n") + 1


@pytest.mark.parametrize(("name", "template"), SURE)
def test_a_pin_of_a_named_file(rows, name, template):
    for content, status in ((RESULT, "ok"), (REJECTED, "mismatch")):
        (row,) = rows(spelt(template, content), name=name)
        assert (row["file"], row["line"]) == (name, line_of_pin(template))
        assert (row["status"], row["target"]) == (status, PATH)


@pytest.mark.parametrize(("name", "template"), PATHLESS)
def test_a_pin_with_no_path_is_found_by_content(rows, found, name, template):
    (row,) = rows(spelt(template, RESULT), name=name)
    assert (row["status"], row["target"], row["line"]) == ("ok", PATH, line_of_pin(template))
    assert found(spelt(template, REJECTED), name=name) == [("unchecked", None)]


@pytest.mark.parametrize(("name", "template"), OF_SOMETHING_ELSE)
def test_what_may_be_of_something_else_is_unchecked(rows, name, template):
    assert [row["status"] for row in rows(spelt(template, REJECTED), name=name)] == ["unchecked"]


def test_names_numbers_and_links_are_no_pins(rows):
    assert rows(spelt(NOISE, REJECTED)) == []


def test_one_line_carries_two_pairs(found):
    line = "Scored `runs/a/result.json` (`{}…`) against `data/labels.csv` (`{}…`)."
    result, labels, other = (sha(each)[:16] for each in (RESULT, LABELS, REJECTED))
    assert found(line.format(result, labels)) == [("ok", PATH), ("ok", "data/labels.csv")]
    assert found(line.format(result, other)) == [("ok", PATH), ("mismatch", "data/labels.csv")]
    assert [status for status, _ in found(line.format(labels, result))] == ["mismatch"] * 2


def test_both_ends_of_a_shortened_pin_count(found):
    assert found(f"`{PATH}` (`{sha(RESULT)[:8]}…{sha(LABELS)[-8:]}`)") == [("mismatch", PATH)]


@pytest.mark.parametrize("content", [RESULT, REJECTED])
def test_too_short_a_prefix_proves_nothing(rows, content):
    (row,) = rows(f"`{PATH}` (sha256 `{sha(content)[:6]}…`)")
    assert (row["status"], "too short" in row["note"]) == ("unchecked", True)


def test_nix_spells_a_digest_in_its_own_base_32(repo, found):
    repo.commit({"empty": ""})
    of_nothing = "0mdqa9w1p6cmli6976v4wi0sw9r4p5prkj7lzfd1877wk11c9c73"
    assert found(f'sha256 = "{of_nothing}";', name="default.nix") == [("ok", "empty")]


def test_any_of_a_requirements_hashes_may_match(found):
    text = f"a==1 --hash=sha256:{sha(REJECTED)} --hash=sha256:{sha(RESULT)}\n"
    assert found(text, name="requirements.txt") == [("unchecked", None), ("ok", PATH)]


def test_a_line_can_be_left_out(found):
    assert found(f"`{PATH}` (`{sha(REJECTED)}`) <!-- pins: ignore -->") == []


@pytest.mark.parametrize(("name", "template"), [SURE[0], SURE[21], SURE[28], SURE[36]])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_documents_as_windows_saves_them(repo, cli, name, template, save):
    (repo.root / name).write_bytes(save(spelt(template, REJECTED)))
    (row,) = cli("pins", name, "--format", "json", code=1).json
    assert (row["target"], row["line"]) == (PATH, line_of_pin(template))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"path": "runs/a/result.json",\n "sha256": "<hex>",', "line 2: not JSON"),
        ("a.yaml", "path: runs/a/result.json\nsha256: <hex>\n  : [\n", "line 3: not YAML"),
        ("a.json", "[" * 5000 + '"<hex>"' + "]" * 5000, "nested too deeply"),
        ("a.yaml", "[" * 500 + '"<hex>"' + "]" * 500, "nested too deeply"),
    ],
    ids=["json", "yaml", "deep json", "deep yaml"],
)
def test_a_malformed_document_is_read_as_text_and_accuses_nothing(repo, cli, name, text, cause):
    repo.write({name: spelt(text, REJECTED)})
    ran = cli("pins", name, "--format", "json")
    assert [row["status"] for row in ran.json] == ["unchecked"]
    assert cause in ran.err
