import dataclasses
import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tomokit.io.hdf5 import write_hdf5
from tomokit.tomo.phantoms import simulate_volume

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
FLAGS += "--disable-component-update --disable-sync --window-size=900,600 --dump-dom"
GENES = ["<script>", "</script><script>document.title='run'</script>", "<!-- $script", "shh"]
USER = """
<script>
const picture = () => element("view").toDataURL();
const act = (id, type, value) => { element(id).value = value; element(id).dispatchEvent(new Event(type)); };
const seen = { title: document.title, first: element("name").textContent, pictures: [picture()] };
seen.options = [...element("colouring").options].map((option) => option.text);
act("colouring", "change", 1);
seen.second = element("name").textContent;
seen.key = element("key").textContent;
seen.pictures.push(picture());
element("view").dispatchEvent(new PointerEvent("pointermove", { buttons: 1, movementX: 90, movementY: 30 }));
draw();
seen.pictures.push(picture());
element("reset").click();
seen.pictures.push(picture());
act("group", "change", element("group").length - 1);
seen.count = element("count").textContent;
act("search", "input", "SHH");
seen.found = [...element("colouring").options].map((option) => option.text);
seen.requests = performance.getEntriesByType("resource").length;
add(document.body, "pre", "", JSON.stringify(seen));
</script>
"""


@pytest.fixture
def browse(tmp_path):
    """Open a page, use its controls, and return what was seen."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no Chromium on PATH")

    def visit(name):
        page = tmp_path / name
        assert not re.search(r"https?:|\bsrc=|href=", page.read_text())
        page.write_text(page.read_text().replace("</body>", USER + "</body>"))
        flags = [*FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
        dom = subprocess.check_output([browser, *flags, page.as_uri()], text=True, timeout=300)
        return json.loads(html.unescape(re.search(r'<pre class="">(.*)</pre>', dom)[1]))

    return visit


def test_a_volume_turns_and_its_genes_stay_text(shell, browse):
    write_hdf5(dataclasses.replace(simulate_volume(genes=4), genes=GENES), "v.h5")
    shell("plot-recon v.h5 --title '</title><i>' -o v.html")
    seen = browse("v.html")
    assert sorted(seen["options"]) == sorted(GENES) and [seen["first"], seen["second"]] == seen["options"][:2]
    assert (seen["title"], seen["found"], seen["requests"]) == ("</title><i>", ["shh"], 0)
    first, second, turned, reset = seen["pictures"]
    assert len({first, second, turned}) == 3 and reset == second


def test_a_layout_offers_its_columns_and_groups(shell, browse):
    rows = "".join(f"n{n}\t{n}\t{n * n % 7}\t{n % 3}\t{n}\t<img>\t{'cd'[n > 5]}\n" for n in range(9))
    shell(f"printf 'node\tx\ty\tz\tshh\tkind\tcomponent\n{rows}' | plot-recon -o l.html")
    seen = browse("l.html")
    assert (seen["options"], seen["key"], seen["count"]) == (["shh", "kind"], "<img>", "3 points.")
    assert seen["pictures"][1] != seen["pictures"][2]
