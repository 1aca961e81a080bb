"""Scoring needs nothing that Windows or macOS lacks."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import CUBE, TWO, place, save_all, write

COMMANDS = """\
--help
submit --help
check segmentation truth Zoë
score segmentation truth Zoë other -m dice --format csv
score detection lesions.csv marks.csv
score retrieval qrels.txt 'lr:0.1=run.txt' --out result
rank result --out result
report result
trec-eval qrels.txt run.txt
describe pictures --descriptor ch --out features.npz
sample labels.csv --min-images 4 --words 2 --from 2 --folds 2 --out sample
baseline annotation pictures --train labels.csv --model commonest --out words.csv
score annotation labels.csv labels.csv
"""


@pytest.mark.slow
def test_commands_run_without_posix_and_write_the_same_bytes_under_any_code_page():
    for folder, labels in (("truth", TWO), ("Zoë", TWO), ("other", CUBE)):
        save_all(folder, 肝=labels)
    write("lesions.csv", "scan,x,y,z,radius\na,1,2,3,5\n")
    write("marks.csv", "scan,x,y,z\na,1,2,4\n")
    write("qrels.txt", "1 0 d 1\n2 0 d 1\n")
    write("run.txt", "1 Q0 d 1 1 x\n2 Q0 e 1 1 x\n")
    write("labels.csv", "image,words\n" + "".join(f"pictures/{n}.png,{('sky', 'sea')[n % 2]}\n" for n in range(8)))
    for n in range(8):
        Image.fromarray(np.full((32, 32, 3), 30 * n, np.uint8)).save(place(f"pictures/{n}.png"))
    done = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", Path(__file__).with_name("without_posix.py")],
        input=COMMANDS.encode("cp1252"),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    assert "\nZoë,肝,1,dice,1.0,ok\n" in done.stdout.decode()
