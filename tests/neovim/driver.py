"""Real Neovim with the plugin, driven by keys and read from its screen."""

import os
import time
from collections import defaultdict
from contextlib import suppress

import pynvim

from tests.support.cli import COMMAND
from tests.support.environment import REPOSITORY

PATIENCE_SECONDS = 60
_PRELUDE = """
    local repository, options = ...
    vim.opt.runtimepath:prepend(repository)
    vim.cmd.runtime('plugin/lsp-agent.lua')
    vim.o.statusline = "%t %m%=%{%v:lua.require'lsp-agent'.statusline()%} "
    _G.notices = {}
    vim.notify = function(message) table.insert(notices, message) end
    vim.ui.select = function(items, opts, on_choice)
      local labels = vim.tbl_map(opts.format_item or tostring, items)
      _G.menu = { prompt = opts.prompt, labels = labels }
      _G.pick = function(index) _G.menu = nil; on_choice(items[index], index) end
    end
    require('lsp-agent').setup(options)
"""


class Screen:
    """The cells that Neovim's UI protocol draws."""

    def __init__(self):
        self.cells = []
        self.styles = defaultdict(dict)
        self.colours = (0, 0)

    def __str__(self):
        return "\n".join("".join(text for text, _ in row).rstrip() for row in self.cells)

    def style_of(self, line, word):
        """The style of the first cell of `word`, in the first row that holds `line`."""
        for row, shown in zip(self.cells, str(self).split("\n"), strict=True):
            if line in shown:
                return self.styles[row[shown.index(word, shown.index(line))][1]]
        raise AssertionError(f"{line!r} is not in\n{self}")

    def draw(self, event, *arguments):
        match event, arguments:
            case "grid_resize", (_, width, height):
                self.cells = [[(" ", 0)] * width for _ in range(height)]
            case "grid_clear", _:
                self.cells = [[(" ", 0)] * len(row) for row in self.cells]
            case "default_colors_set", (foreground, background, *_):
                self.colours = (foreground, background)
            case "hl_attr_define", (number, style, *_):
                self.styles[number] = style
            case "grid_line", (_, row, column, cells, *_):
                style = 0
                for text, *rest in cells:
                    style, count = rest[0] if rest else style, rest[1] if rest[1:] else 1
                    self.cells[row][column : column + count] = [(text, style)] * count
                    column += count
            case "grid_scroll", (_, top, bottom, left, right, by, _):
                before = [row[left:right] for row in self.cells]
                for row in range(max(top, top - by), min(bottom, bottom - by)):
                    self.cells[row][left:right] = before[row + by]


class Neovim:
    def __init__(self, program, folder, size=(150, 45), **options):
        self.screen = Screen()
        self.api = pynvim.attach("child", argv=[program, "--embed", "--headless", "--clean", "-n"])
        self.api.ui_attach(*size, rgb=True, ext_linegrid=True)
        self.api.api.set_current_dir(str(folder))
        self.lua(_PRELUDE, str(REPOSITORY), {"cmd": [*COMMAND, "serve"], **options})

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.api.input("<C-\\><C-n>")
        errors = self.api.vvars["errmsg"]
        with suppress(EOFError):  # it exits before it answers
            self.api.quit()
        self.api.close()
        assert failure or not errors

    def lua(self, code, *arguments):
        return self.api.exec_lua(code, *arguments)

    def run(self, command):
        self.api.command(command)

    def type(self, keys):
        self.api.input(keys)
        self.look()

    def look(self):
        """The screen as it is now."""
        assert not self.api.api.get_mode()["blocking"], f"Neovim waits for a key:\n{self._drawn()}"
        self.run("redraw")
        return self._drawn()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (self.look() and (found := condition())):
            assert time.monotonic() < deadline, f"gave up waiting:\n{self.screen}\n{self.notices}"
            self.lua("vim.wait(20)")
        return found

    def sees(self, *texts):
        self.until(lambda: all(text in str(self.screen) for text in texts))

    def loses(self, text):
        self.until(lambda: text not in str(self.screen))

    def is_told(self, text):
        return self.until(lambda: [notice for notice in self.notices if text in notice])

    def pick(self, label):
        """Answers the menu that is open, or is about to be, and gives its prompt."""
        menu = self.until(lambda: self.lua("return menu"))
        self.lua("pick(...)", next(n for n, each in enumerate(menu["labels"], 1) if label in each))
        return menu["prompt"]

    def press_on(self, text):
        """Enter, on the panel's first row that holds the text."""
        self.api.funcs.win_gotoid(self.api.funcs.bufwinid("lsp-agent://panel"))
        self.api.funcs.cursor(next(n for n, row in enumerate(self.lines, 1) if text in row), 1)
        self.type("<CR>")

    def open(self, path):
        self.run(f"edit {self.api.funcs.fnameescape(path)}")
        self.until(lambda: self.lua("return #vim.lsp.get_clients({ name = 'lsp-agent', bufnr = 0 }) > 0"))

    def kill_server(self):
        (server,) = self.api.api.get_proc_children(self.api.funcs.getpid())
        os.kill(server, 9)

    @property
    def lines(self):
        """In one call, as `name` is: between two, the plugin may replace the current buffer."""
        return self.api.api.buf_get_lines(0, 0, -1, True)

    @property
    def name(self):
        return self.api.api.buf_get_name(0)

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"

    @property
    def notices(self):
        return self.lua("return notices")

    @property
    def status(self):
        return self.lua("return require('lsp-agent').status()")

    def _drawn(self):
        # pynvim queues notifications during a request, and has no public way to take them without blocking.
        queued = self.api._session._pending_messages
        while queued:
            message = queued.popleft()
            for event, *calls in message.args if message.name == "redraw" else ():
                for arguments in calls:
                    self.screen.draw(event, *arguments)
        return str(self.screen)
