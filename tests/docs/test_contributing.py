"""CONTRIBUTING's recipes, carried out on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import ROOT, blocks
from tests.support import write

THEN = """
import fairmark

print(scores.value("count_ratio", algorithm="close"), scores.value("count_ratio", algorithm="lazy"))
print(fairmark.rank("result").table()["algorithm"].to_list())
print(fairmark.score_segmentation([[1, 0, 0, 0, 0]], [[1, 1, 0, 0, 0]], metrics="fallout").value("fallout"))
"""


def test_the_recipes_add_a_metric_and_a_task():
    metric, _, metrics, task, use = blocks("CONTRIBUTING.md", "python")
    tasks = shutil.copytree(ROOT / "src/fairmark", Path("copy/fairmark")) / "tasks"
    write(tasks / "segmentation/metrics.py", (tasks / "segmentation/metrics.py").read_bytes() + metric.encode())
    for name, text in {"__init__": "", "metrics": metrics, "task": task}.items():
        write(tasks / f"counting/{name}.py", text)
    write(tasks / "__init__.py", (tasks / "__init__.py").read_bytes().replace(b"TASKS = (", b'TASKS = ("counting", '))

    environment = os.environ | {"PYTHONPATH": "copy"}
    done = subprocess.run([sys.executable, "-c", use + THEN], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["0.9 0.25", "['close', 'lazy']", "0.25"], done.stderr
    assert "The smaller count over the larger" in Path("result/report.html").read_text(encoding="utf-8")
