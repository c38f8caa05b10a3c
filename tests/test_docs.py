import re
import runpy
import shutil

import pytest
from support.pages import ROOT, code_blocks

from tomokit_tools._commands import build_command

needs_man = pytest.mark.skipif(not shutil.which("man"), reason="no man on PATH")


@pytest.mark.parametrize(
    "page", ["docs/tutorial-graphs.md", "docs/tutorial-tomography.md", "docs/formats.md", "man/overview.md"]
)
def test_the_shell_blocks_run_in_order(shell, page):
    blocks = code_blocks(page, "sh")
    assert blocks
    shell("".join(blocks))


def test_the_contributors_sample_command_works(shell, tmp_path):
    [source] = code_blocks("docs/contributing.md", "python")
    (tmp_path / "count_edges.py").write_text(source)
    program = "import tomokit_tools as t, tomokit_tools._commands as c; t.__path__.append('.'); "
    program += "c.build_command('count-edges').main()"
    assert shell(f'printf "u,p,2\\nu,q,1\\n" | python -c "{program}"').stdout == "metric\tvalue\nedges\t2\n"


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_man_pages_match_their_sources():
    expected = runpy.run_path(ROOT / "man/generate.py")["pages"]()
    assert {path.name: path.read_text() for path in ROOT.glob("man/*.[15]")} == expected, "run make man"


@needs_man
def test_the_man_pages_render_without_warnings(shell):
    assert shell(f"man --warnings --encoding UTF-8 --local-file '{ROOT}'/man/*.[15]").stderr == ""


@needs_man
def test_man_finds_the_installed_pages_through_path(shell):
    page = shell("unset MANPATH; LC_ALL=C.UTF-8 man moran").stdout
    flags = [flag for option in build_command("moran").params for flag in option.opts if flag.startswith("-")]
    assert all(flag in page for flag in flags) and "project-volume truth.h5 | ipf > recon.h5" in page
    shell("unset MANPATH; man -w tomokit && man -w 5 tomokit-formats")
