"""Past a limit comes a refusal that names it, and a failed write leaves nothing behind."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from limbwork import LimbworkError, Series
from limbwork._core import atomic_output
from limbwork.formats import read_markers, read_motion, write_motion

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from limbwork import LimbworkError
from limbwork.formats import _xml, config, read_markers
readers = {"xml": _xml.Element.read, "yaml": lambda path: config.load_config(path, dict)}
for path in sys.argv[1:]:
    try:
        readers.get(path.rpartition(".")[2], read_markers)(path)
    except LimbworkError as error:
        print(error)
"""


def sparse(path, start, size):
    with path.open("wb") as stream:
        stream.write(start)
        stream.truncate(size)


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and a cap on memory")
@pytest.mark.slow
def test_refusals_need_less_than_a_gibibyte(tmp_path):
    header = "time," + ",".join(f"m{i}_{axis}" for i in range(2001) for axis in "xyz")
    sparse(tmp_path / "big.trc", b"PathFileType", 2**31 + 1)
    sparse(tmp_path / "big.xml", b"<a>", 2**26 + 1)
    sparse(tmp_path / "big.yaml", b"a: 1", 2**26 + 1)
    sparse(tmp_path / "line.csv", b"time,a\n" + b"1" * 2000, 2**31)
    sparse(tmp_path / "wide.csv", f"{header}\n{'1,' * 6003}1\n".encode() * 100, 2**20 * 3)
    (tmp_path / "wider.csv").write_text("a," * 30_000 + "\n" + "1," * 30_000)
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", float, (200_000, 400, 3))
    np.save(tmp_path / "wide.npy", np.zeros((2001, 2001, 3), np.int8))
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("values.npy", b"")
        archive.filelist[0].file_size = 2**32
    entities = "".join(f'<!ENTITY e{i + 1} "&e{i};&e{i};">' for i in range(40))
    (tmp_path / "bomb.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e40;</a>')
    expected = {
        "big.trc": "limit of 2 GiB",
        "big.xml": "limit of 64 MiB",
        "big.yaml": "limit of 64 MiB",
        "line.csv": "line 2: this line is longer than the limit",
        "wide.csv": "limit of 2,000",
        "wider.csv": "limit of 20,000 columns",
        "huge.npy": "not enough memory",
        "wide.npy": "limit of 2,000",
        "bomb.npz": "limit of 2 GiB",
        "bomb.xml": "entities are not supported",
    }
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *(tmp_path / name for name in expected)],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    for complaint, line in zip(expected.values(), done.stdout.splitlines(), strict=True):
        assert complaint in line


def test_the_most_markers_are_read(tmp_path):
    header = ",".join(f"m{i}_{axis}" for i in range(2000) for axis in "xyz")
    (path := tmp_path / "wide.csv").write_text(f"time,{header}\n{'1,' * 6000}1\n")
    assert read_markers(path, units="m").values.shape == (1, 2000, 3)


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(pipe := tmp_path / "walk.mot")
    for use in (read_motion, lambda path: write_motion(path, Series([0], ["a"], [[1]]))):
        with pytest.raises(LimbworkError, match="not a regular file"):
            use(pipe)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (path := tmp_path / "out.mot").write_text("old")
    with pytest.raises((LimbworkError, KeyboardInterrupt)), atomic_output(path) as scratch:
        scratch.write_text("half")
        raise failure
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    motion = Series([0], ["a"], [[1]])
    write_motion(path := tmp_path / "in.mot", motion)
    (tmp_path / "soft.mot").symlink_to(path)
    (tmp_path / "hard.mot").hardlink_to(path)
    for other in ("soft.mot", "hard.mot", "absent/../in.mot"):
        with pytest.raises(LimbworkError, match="never overwritten"):
            write_motion(tmp_path / other, motion, inputs=[path])


def test_a_replaced_file_keeps_its_link_and_permissions(tmp_path):
    (path := tmp_path / "out.mot").touch(0o600)
    (link := tmp_path / "link.mot").symlink_to(path)
    write_motion(link, Series([0], ["a"], [[1]]))
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert read_motion(path).names == ("a",)
