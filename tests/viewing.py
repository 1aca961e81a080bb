"""Short ways to ask a running viewer, without a browser."""

import contextlib
import html
import json
import re

import httpx
import numpy as np

from fairmark.viewer.server import view


class Session(httpx.Client):
    def page(self, route="", **query):
        answer = self.get(route, params=query)
        assert answer.status_code == 200, answer.text
        return answer.text

    def text(self, route="", **query):
        return words(self.page(route, **query))

    def rows(self, route="", **query):
        """The cells of the page's first table."""
        body = re.search(r"<tbody>(.*?)</tbody>", self.page(route, **query), re.DOTALL)
        rows = re.findall(r"<tr.*?</tr>", body[1] if body else "", re.DOTALL)
        return [list(map(words, re.findall(r"<t[hd].*?</t[hd]>", row, re.DOTALL))) for row in rows]

    def cases(self, **query):
        return [row[0] for row in self.rows(**query)]

    def scene(self, case, **query):
        """With the places by their labels. None if nothing is drawn."""
        page = self.page("case", case=case, **query)
        if not (found := re.search(r'id="scene-data">(.*?)</script>', page)):
            return None
        scene, labels = json.loads(found[1]), re.findall(r'data-place="\d+">(.*?)</button>', page)
        centres = (place["centre"] for place in scene["places"])
        return scene | {"places": dict(zip(map(html.unescape, labels), centres, strict=True))}

    def slices(self, case, voxel, **query):
        planes = [plane["name"] for plane in self.scene(case, **query)["planes"]]
        return self.get(
            "slices", params={"case": case, "plane": planes, **dict(zip("ijk", voxel, strict=True)), **query}
        ).json()


@contextlib.contextmanager
def viewing(folder="result", **options):
    with view(folder, **options) as viewer, Session(base_url=viewer.url, trust_env=False, timeout=120) as session:
        session.problems = "\n".join(map(str, viewer.problems))
        yield session


def words(markup):
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]*>", " ", markup.replace("<wbr>", ""))).split())


def inside(path, shape):
    """[down, right]: what a path fills or encloses, by the even-odd rule on its upright edges."""
    edges = np.zeros((shape[0], shape[1] + 1), int)
    for x, y, length in re.findall(r"M(\d+) (\d+)v(\d+)", path):
        edges[int(y) : int(y) + int(length), int(x)] += 1
    for x, y, length in re.findall(r"M(\d+) (\d+)h(\d+)v1", path):
        edges[int(y), [int(x), int(x) + int(length)]] += 1
    return edges.cumsum(axis=1)[:, :-1] % 2 == 1
