"""One self-contained web page that turns a cloud of points and picks among its colourings."""

import base64
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from tomokit.plot.cloud import Cloud
from tomokit.tomo.values import require

MOST_VALUES = 300_000_000  # browsers hold no string of much over 500 MB


def require_page_room(points: int, colourings: int) -> None:
    size = points * (colourings + 6)
    require(
        size <= MOST_VALUES, f"the page would take {size * 4 / 3e6:,.0f} MB, more than browsers open; name fewer genes"
    )


def cloud_page(cloud: Cloud, title: str) -> bytes:
    """Users' text reaches the page only as JSON, and is shown only through `textContent`."""
    parts = cloud.parts()
    rows = np.concatenate(list(parts.values()))
    require_page_room(len(rows), len(cloud.colourings))
    groups, places = [], []
    palettes: dict[str, int] = {}
    for name, members in parts.items():
        points = cloud.positions[members]
        points = np.pad(points - (points.min(0) + points.max(0)) / 2, ((0, 0), (0, 3 - points.shape[1])))
        radius = np.linalg.norm(points, axis=1).max() + (cloud.voxel or 0) or 1.0
        places.append(np.round(points / radius * 32767).astype("<i2"))
        groups.append({"name": name, "count": len(members), "voxel": cloud.voxel and cloud.voxel / radius})
    colourings = [
        {
            "name": each.name,
            "codes": _encoded(each.codes[rows]),
            "palette": palettes.setdefault(_encoded(each.palette), len(palettes)),
            "limits": each.limits,
            "clipped": each.clipped,
            "labels": list(each.labels),
        }
        for each in cloud.colourings
    ]
    scene = {
        "flat": cloud.positions.shape[1] == 2,
        "positions": _encoded(np.vstack(places)),
        "groups": groups,
        "palettes": list(palettes),
        "colourings": colourings,
    }
    assets = files(__package__)
    page = Template(assets.joinpath("viewer.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        scene=json.dumps(scene).replace("<", "\\u003c"),
        script=assets.joinpath("viewer.js").read_text("utf-8"),
    )
    return page.encode(errors="replace")


def figure_page(svg: bytes, title: str) -> bytes:
    """A page that shows one still figure."""
    image = f'<img alt="{html.escape(title)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
    return f'<!doctype html>\n<meta charset="utf-8">\n<title>{html.escape(title)}</title>\n{image}\n'.encode(
        errors="replace"
    )


def _encoded(array: Any) -> str:
    return base64.b64encode(array.tobytes()).decode()
