"""What a command or a study's worker pays for before its first trial."""

import subprocess
import sys

import pytest

HEAVY = {"h5py", "ikpy", "matplotlib", "openpyxl", "pandas", "rosbags", "torch"}
HEAVY |= {f"scipy.{part}" for part in ("interpolate", "optimize", "signal", "spatial")}


@pytest.mark.slow
def test_the_tools_and_studies_import_no_heavy_library_until_they_use_it():
    parts = "cli", "tools", "study", "formats", "tracking", "scaling", "kinetics", "gait", "seqik"
    code = "".join(f"from limbwork.{part} import *\n" for part in parts)
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).split()
    assert "limbwork.study._run" in loaded and not HEAVY.intersection(loaded)


@pytest.mark.slow
def test_the_parts_under_scale_ik_and_id_import_nothing_of_studies_or_other_model_formats():
    code = "from limbwork import formats, kinetics, scaling, tools, tracking\n"
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).split()
    assert not {"jinja2", "pydantic", "transforms3d", "charset_normalizer"}.intersection(loaded)
