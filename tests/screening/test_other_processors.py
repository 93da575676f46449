"""The screening kernels on processors that this one is not.

NEON runs under QEMU. The x86 kernels run from their own source with SIMDe's portable intrinsics,
under the address and undefined-behaviour sanitizers, since QEMU has no AVX-512.
"""

import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from factor_worlds import KINDS, World, scores_of, with_bias, world
from support import ROOT, require

from rankgauge._core.kernels.layout import PANEL, WIDEST

pytestmark = pytest.mark.slow

SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
ARM = ["qemu-aarch64", "-cpu", "max"]
BUILDS = {
    # SIMDe writes instructions that wrap as plain sums.
    "simde": ["gcc", "-O1", "-fwrapv", "-DEMULATED_X86", "-Wno-psabi", *SANITIZED],
    "arm": ["aarch64-linux-gnu-gcc", "-O3", "-static"],
    "arm clang": [
        "clang",
        "-O3",
        "-static",
        "--target=aarch64-linux-gnu",
        "-march=armv8.2-a+dotprod",
    ],
    "clang": ["clang", "-O3"],
}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drivers")

    def command(build, emulator=()):
        needed = [BUILDS[build][0], *emulator[:1], *["aarch64-linux-gnu-gcc"] * ("arm" in build)]
        for program in needed:
            require(shutil.which(program), f"needs {program}")
        require(build != "simde" or Path("/usr/include/simde").exists(), "needs libsimde-dev")
        if not (path := folder / build).exists():
            flags = [
                "-Wall",
                "-Werror",
                "-ffp-contract=off",
                f"-I{ROOT}/src/rankgauge/_core/kernels",
            ]
            source = Path(__file__).with_name("driver.c")
            flags += ["-Wno-unused-function", source, "-o", path, "-lm"]
            subprocess.run([*BUILDS[build], *flags], check=True)
        return [*emulator, path]

    return command


def request(w, with_targets, tightness):
    users, items = with_bias(w.users, w.items, w.bias)
    user_norms, norms = (np.linalg.norm(x.astype(np.float64), axis=1) for x in (users, items))
    order, limits, width = np.argsort(-norms), np.finfo(users.dtype), users.shape[1]
    bars, targets = np.full(len(users), -np.inf), []
    if with_targets:
        bars = np.where(w.relevant, w.scores, np.inf).min(axis=1).astype(np.float64)
        targets = [np.append(0, w.relevant.sum(axis=1).cumsum()), w.scores[w.relevant].astype("f8")]
    places, hidden = np.nonzero(w.seen[:, order].T)
    head = len(users), len(items), width, w.k, users.itemsize, with_targets * w.relevant.sum()
    parts = [
        np.array(head, np.int64),
        np.array([(width + 16) * limits.eps, (width + 1) * limits.tiny, tightness], np.float64),
        *(users, items[order], user_norms, norms[order], bars, np.arange(len(items)), order),
        *targets,
        *(np.searchsorted(places, np.arange(0, len(items) + PANEL, PANEL)), hidden, places),
    ]
    return b"".join(part.tobytes() for part in parts)


def full_sort(w, with_targets):
    for user, scores in enumerate(w.scores):
        best = w.ranking(user)[: w.k]
        if with_targets:
            kth, targets = (
                scores[best[-1]] if len(best) == w.k else -np.inf,
                scores[w.relevant[user]],
            )
            best = best[scores[best] >= targets[targets >= kth].min(initial=np.inf)]
        yield [*best, *[-1] * (w.k - len(best))]


def search(command, worlds, with_targets, tightness=1):
    """Return for each world whether it was ranked rightly, and how many scores were wasted."""
    given = b"".join(request(w, with_targets, tightness) for w in worlds)
    out = subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout
    ends = np.cumsum([len(w.users) * w.k + 1 for w in worlds])
    answers = np.split(np.frombuffer(out, np.int64), ends[:-1])
    right = [
        answer[:-1].reshape(-1, w.k).tolist() == list(full_sort(w, with_targets))
        for w, answer in zip(worlds, answers, strict=True)
    ]
    return right, [answer[-1] for answer in answers]


def unit_length(width, n_users=50, n_items=2000):
    rng = np.random.default_rng(0)
    users, items = (rng.standard_normal((n, width), np.float32) for n in (n_users, n_items))
    items /= np.linalg.norm(items, axis=1, keepdims=True)
    none = np.zeros((n_users, n_items), bool)
    return World(users, items, None, scores_of(users, items), none, none, 5)


def listed(command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def check(command):
    worlds = [world(kind, seed) for kind in KINDS for seed in range(200, 208)]
    ones = np.ones((2, WIDEST), np.float32) * np.float32([[1], [-1]])  # the largest sums there are
    none = np.zeros((2, 2), bool)
    worlds.append(World(ones, ones, None, ones @ ones.T, none, ~none, 2))
    for with_targets in (False, True):
        assert search(command, worlds, with_targets)[0] == [True] * len(worlds)
    right, wasted = search(command, [unit_length(2), unit_length(64), unit_length(200)], False)
    assert all(right)
    assert max(wasted[1:]) < 50 * 2000 / 20
    assert search(command, [unit_length(2)], False, tightness=0.5)[0] == [False]


@pytest.mark.parametrize(
    ("build", "emulator", "name"),
    [
        *(("simde", [], name) for name in ("vnni", "avx512", "avx2")),
        ("arm", ARM, "neon"),
        ("arm clang", ARM, "neon"),
    ],
)
def test_an_emulated_kernel_gives_the_full_sort(driver, build, emulator, name):
    check([*driver(build, emulator), name])


def test_clang_builds_the_kernels_of_this_processor(driver):
    for name in listed(driver("clang")):
        check([*driver("clang"), name])


@pytest.mark.parametrize(("processor", "names"), [("cortex-a53", []), ("neoverse-n1", ["neon"])])
def test_an_arm_processor_gets_only_what_it_has(driver, processor, names):
    assert listed(driver("arm", ["qemu-aarch64", "-cpu", processor])) == names


@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for this processor")
@pytest.mark.parametrize(("processor", "names"), [("Nehalem", []), ("Haswell", ["avx2"])])
def test_an_x86_processor_gets_only_what_it_has(driver, processor, names):
    assert listed(driver("clang", ["qemu-x86_64", "-cpu", processor])) == names
