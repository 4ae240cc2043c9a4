"""A test's case id, and the one way in which our own options can disturb it."""

from itertools import pairwise

import pytest

from ledger.errors import InputError
from ledger.formats.base import case_name
from ledger.formats.common.pytest_names import junit_case_id

_OPTIONS_WITH_PATHS = ("--ledger-store", "--ledger-model", "--ledger-run-id")


def case_id_of(nodeid: str, config: pytest.Config) -> str:
    """The case id that importing this session's JUnit file gives."""
    prefix = getattr(config.option, "junitprefix", None)
    if prefix and "::" in nodeid:
        return junit_case_id(f"{prefix}/{nodeid}")
    return case_name(prefix, junit_case_id(nodeid)) or "(collection)"


def check_rootdir(config: pytest.Config) -> None:
    """Refuse a session in which an option's value has moved the rootdir, and so every case id.

    pytest picks the rootdir before it knows a plugin's options, and takes `--ledger-store PATH`
    for a path to test once that path exists.
    """
    folder = config.invocation_params.dir
    for option, value in pairwise(config.invocation_params.args):
        if option in _OPTIONS_WITH_PATHS and (folder / value).exists() and _has_moved(config):
            raise InputError(
                f"write {option}={value} as one word: pytest took {value} for a path to test and "
                f"made {config.rootpath} its rootdir, which changes the case ids or the settings"
            )


def _has_moved(config: pytest.Config) -> bool:
    try:
        from _pytest.config.findpaths import determine_setup

        rootpath, inipath, *_ = determine_setup(
            inifile=config.option.inifilename,
            override_ini=None,
            args=config.option.file_or_dir,
            rootdir_cmd_arg=config.option.rootdir or None,
            invocation_dir=config.invocation_params.dir,
        )
    except (ImportError, TypeError):
        # This function is private, and other releases of pytest spell it otherwise.
        return (
            not config.rootpath.is_relative_to(config.invocation_params.dir) and not config.inipath
        )
    return (rootpath, inipath) != (config.rootpath, config.inipath)
