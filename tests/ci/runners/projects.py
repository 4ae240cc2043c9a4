"""A tiny project for each real runner, in which one case with a hard name fails the first time.

Each test adds a line to `ran` as it starts, so what ran is known without trusting a report.
"""

import json
from pathlib import Path

from tests.runners.projects import node_project, write
from tests.support import installed, program

HARD = """-a::it's "$(touch hacked)" [a|b] (x) `y` \\d+ é > w"""
_QUOTED = json.dumps(HARD, ensure_ascii=False)
_JS_BODY = """
    const run = (name) => () => {
      const again = fs.existsSync('ran') && fs.readFileSync('ran', 'utf8').includes(name);
      fs.appendFileSync('ran', name + '\\n');
      if (name == 'flaky' && !again) throw Error('cold');
    };
    """


def ran():
    """The tests that have started since this was last asked."""
    lines = Path("ran").read_text().split("--\n")[-1].split()
    with Path("ran").open("a") as file:
        file.write("--\n")
    return lines


def pytest_project(root):
    tests = f"""
        from pathlib import Path
        import pytest

        def run(name):
            again = Path("ran").exists() and name in Path("ran").read_text()
            with open("ran", "a") as file:
                print(name, file=file)
            assert name != "flaky" or again

        def test_steady():
            run("steady")

        class TestKettle:
            @pytest.mark.parametrize("name", ["other", pytest.param("flaky", id={HARD!r})])
            def test_boils(self, name):
                run(name)
        """
    return write(root, {"pytest.ini": "", "tests/v1.0/test_a.py": tests})


def _js_tests(header, describe, options=""):
    return f"""
    {header}{_JS_BODY}
    {describe}('kettle (1 l)', {options}() => {{
      test('steady', run('steady'));
      test({_QUOTED}, run('flaky'));
    }});
    """


def jest_project(root):
    files = {
        "src/[id] a.test.js": _js_tests("const fs = require('fs');", "describe"),
        "src/b.test.js": "test('other', () => require('fs').appendFileSync('ran', 'other\\n'));",
    }
    return node_project(root, files)


def vitest_project(root):
    header = "import fs from 'fs'; import {describe, test} from 'vitest';"
    other = "test('other', () => fs.appendFileSync('ran', 'other\\n'));"
    files = {"src/[id].test.mjs": _js_tests(header, "describe"), "src/b.test.mjs": header + other}
    return node_project(root, files)


def playwright_project(root):
    header = "const fs = require('fs'), {test} = require('@playwright/test');"
    config = """
        module.exports = {
          testDir: 'e2e', workers: 1, projects: [{name: 'one'}, {name: 'two'}],
          reporter: [['json', {outputFile: 'report.json'}], ['junit', {outputFile: 'junit.xml'}],
                     ['playwright-ctrf-json-reporter']],
        };
        """
    tests = _js_tests(header, "test.describe", "{tag: '@slow'}, ")
    return node_project(root, {"playwright.config.js": config, "e2e/shop/a.spec.js": tests})


def node_test_project(root):
    header = "const fs = require('fs'), {describe, test} = require('node:test');"
    return write(root, {"a.test.js": _js_tests(header, "describe")})


def go_project(root, monkeypatch):
    monkeypatch.setenv("PATH", str(installed("go/bin")), prepend=":")
    monkeypatch.setenv("GOCACHE", str(installed("go") / "build-cache"))
    monkeypatch.setenv("GOPROXY", "off")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    tests = """
        package cart
        import ("os"; "strings"; "testing")
        func run(t *testing.T, name string) {
            before, _ := os.ReadFile("../ran")
            os.WriteFile("../ran", append(before, name+"\\n"...), 0o644)
            if name == "flaky" && !strings.Contains(string(before), name) { t.Error("cold") }
        }
        func TestBoilsDry(t *testing.T) { run(t, "steady") }
        func TestBoils(t *testing.T) { t.Run(NAME, func(t *testing.T) { run(t, "flaky") }) }
        """
    return write(
        root, {"go.mod": "module shop\ngo 1.24\n", "cart/a_test.go": tests.replace("NAME", _QUOTED)}
    )


def nextest_project(root, monkeypatch):
    """Only a harness of one's own, as with libtest-mimic, can give a Rust test such a name."""
    program("cargo")
    monkeypatch.setenv("PATH", str(installed("nextest/bin")), prepend=":")
    run = """
        pub fn run(name: &str) {
            let before = std::fs::read_to_string("ran").unwrap_or_default();
            std::fs::write("ran", format!("{before}{name}\\n")).unwrap();
            assert!(name != "flaky" || before.contains(name));
        }
        mod tests { #[test] fn other() { super::run("other") } }
        """
    harness = """
        fn main() {
            let has = |word: &str| std::env::args().any(|each| each == word);
            if !has("--list") {
                shop::run(if has("steady") { "steady" } else { "flaky" })
            } else if !has("--ignored") {
                println!("steady: test\\n{}: test", NAME)
            }
        }
        """
    manifest = """
        package = { name = "shop", version = "0.1.0", edition = "2021" }
        test = [{ name = "rows", harness = false }]
        """
    files = {
        "Cargo.toml": manifest,
        ".config/nextest.toml": "[profile.default]\ntest-threads = 1\njunit.path = 'junit.xml'",
        "src/lib.rs": run,
        "tests/rows.rs": harness.replace("NAME", _QUOTED),
    }
    return write(root, files)
