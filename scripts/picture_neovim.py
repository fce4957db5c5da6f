"""Makes docs/neovim.png from real Neovim, the real server and the scripted model.

Run it as `python -m scripts.picture_neovim`. It needs the font DejaVu Sans Mono.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from scripts.picture_scene import FIX, PROJECT
from tests.neovim.driver import Neovim, Screen
from tests.support.environment import KEPT_VARIABLES, REPOSITORY, program
from tests.support.files import write
from tests.support.model_server import ModelServer

PICTURE = REPOSITORY / "docs/neovim.png"
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 15, 9, 18, 10


@contextmanager
def staged(size: tuple[int, int]) -> Iterator[tuple[Neovim, ModelServer]]:
    """Neovim in a small project, with none of this machine's settings or keys."""
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        for name in os.environ.keys() - KEPT_VARIABLES:
            del os.environ[name]
        os.environ.update(model.env, HOME=folder, LSP_AGENT_HOME=f"{folder}/agent")
        os.environ["LSP_AGENT_MODEL"] = model.model("anthropic")
        write(Path(folder, "shop"), PROJECT)
        with Neovim(program("nvim"), Path(folder, "shop"), size) as nvim:
            nvim.run("set number laststatus=3 cmdheight=0 nowrap fillchars=eob:\\ ")
            nvim.open("shop/cart.py")
            yield nvim, model


def photograph(screen: Screen) -> Image.Image:
    regular, bold = (ImageFont.truetype(f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold"))
    size = (len(screen.cells[0]) * CELL_WIDTH + 2 * MARGIN, len(screen.cells) * CELL_HEIGHT + 2 * MARGIN)
    picture = Image.new("RGB", size, f"#{screen.colours[1]:06x}")
    pen = ImageDraw.Draw(picture)
    for row, cells in enumerate(screen.cells):
        for column, (text, number) in enumerate(cells):
            style = screen.styles[number]
            colours = [style.get("foreground", screen.colours[0]), style.get("background", screen.colours[1])]
            ink, paper = (f"#{colour:06x}" for colour in colours[:: -1 if style.get("reverse") else 1])
            left, top = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            pen.rectangle((left, top, left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1), paper)
            pen.text((left, top), text, ink, bold if style.get("bold") else regular)
    return picture


def main() -> None:
    with staged((126, 37)) as (nvim, model):
        model.script(*FIX)
        nvim.run("16 | LspAgent fix")
        nvim.sees("✓ verified")
        nvim.run("LspAgent panel")
        nvim.run("LspAgent next")
        nvim.sees("no discount", "claude", "1 hunk to review")
        photograph(nvim.screen).quantize(256, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
