"""Small collections of cases, and short ways to search them."""

import numpy as np

import fairmark
from fairmark.demo.lesions import TEXTURES, ball, with_texture
from tests.support import save, write

ONTOLOGY = """id,name,parents
A,abdomen,
L,liver,A
LL,left lobe,L
K,kidney,A
C,chest,
U,lung,C
P,lesion,
Y,cyst,P
T,tumour,P
F,fracture,
"""


def findings(path, **cases):
    """Each case as 'liver cyst, no lung tumour', where - is no term."""
    rows = [
        f"{name},{','.join(finding.split()[-2:])},{int(finding.split()[0] == 'no')}\n"
        for name, text in cases.items()
        for finding in text.split(", ")
    ]
    return write(path, "case,anatomy,pathology,negated\n" + "".join(rows))


def indexed(**cases):
    return fairmark.build_index(findings("cases.csv", **cases), ontology=write("terms.csv", ONTOLOGY), out="index")


def found(query, method, **options):
    """The score of each case, the best first."""
    table = fairmark.search("index", findings("topics.csv", q=query), methods=method, **options).table()
    return dict(table["document", "score"].rows())


def textured(folder, count, seed=0):
    """Case n has the texture n % 3. Gives each one's box."""
    random, boxes = np.random.default_rng(seed), {}
    organ = 100 * ball((28, 28, 28), (1, 1, 1), (14, 14, 14), 28)
    for number in range(count):
        scan, box = with_texture(organ + random.normal(0, 3, organ.shape), TEXTURES[number % 3], random)
        save(f"{folder}/c{number}.nii", scan.astype(np.float32))
        boxes[f"c{number}"] = box.ravel().tolist()
    return boxes


def write_boxes(path, boxes, header="topic,i0,j0,k0,i1,j1,k1"):
    return write(path, "\n".join([header, *(",".join(map(str, [name, *box])) for name, box in boxes.items())]))
