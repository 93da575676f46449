"""Tab in real shells."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import require

BIN = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
# What the shell would do after Tab, with the two built-ins that need a terminal made to print.
SCRIPTS = {
    "bash": """
        compopt() { [ "$2" = default ] && echo FILES; }
        eval "$(_RANKGAUGE_COMPLETE=bash_source rankgauge)"
        COMP_WORDS=(rankgauge "$@") COMP_CWORD=$#
        _rankgauge_completion rankgauge
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "zsh": """
        compdef() { : }
        _path_files() { echo FILES }
        compadd() { print -l -- ${(P)@[-1]} }
        _describe() { print -l -- ${${(P)@[-2]}%%:*} }
        eval "$(_RANKGAUGE_COMPLETE=zsh_source rankgauge)"
        words=(rankgauge "$@") CURRENT=$(($# + 1))
        _rankgauge_completion
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", SCRIPTS)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("evaluate --tie", "--ties"),
        ("evaluate --like trec", "trec_eval"),
        ("evaluate -m hit_", "hit_rate"),
        ("evaluate re", "FILES"),
        ("compare a.csv b.csv --truth te", "FILES"),
    ],
)
def test_tab_offers_commands_flags_metrics_and_files(shell, typed, offered):
    require(shutil.which(shell), f"needs {shell}")
    line = [shell, "-c", SCRIPTS[shell], shell, *typed.split()]
    done = subprocess.run(line, env=os.environ | BIN, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == ([offered], "")
