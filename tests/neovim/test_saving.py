"""What reaches the disk: with auto-save and format-on-save, and in files of every kind."""

import pytest

from tests.support.files import write
from tests.support.scenario import edit

pytestmark = pytest.mark.slow

# The formatter replaces the whole buffer, as `:%!program` does.
SAVES_AND_FORMATS = """
    vim.api.nvim_create_autocmd({ 'TextChanged', 'InsertLeave', 'BufLeave', 'FocusLost' }, {
      nested = true,
      callback = function()
        if vim.bo.modified and vim.bo.modifiable and vim.bo.buftype ~= 'nofile' then
          vim.cmd('silent update')
        end
      end,
    })
    vim.api.nvim_create_autocmd('BufWritePre', {
      callback = function()
        local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
        local formatted = vim.tbl_map(function(line) return (line:gsub(' *= *', ' = ')) end, lines)
        vim.api.nvim_buf_set_lines(0, 0, -1, true, formatted)
      end,
    })
"""
SIZES = "width = 1\n\nheight = 2\n\ndepth=3\n"


def edit_the_proposal(nvim, keys):
    nvim.run("LspAgent edit-proposal")
    nvim.until(lambda: nvim.name.startswith("lsp-agent://proposal"))
    nvim.type(keys)


def test_auto_save_and_a_formatter_write_nothing_before_the_accept_and_undo_reverts_it(nvim, model, shop):
    file = shop / "sizes.txt"
    write(shop, {"sizes.txt": SIZES})
    nvim.open("sizes.txt")
    nvim.lua(SAVES_AND_FORMATS)
    model.script(edit("sizes.txt", "width = 1", "width = 10\narea = 20", done="Wider."))
    nvim.run("LspAgent edit Widen it")
    nvim.sees("area = 20", "1 hunk to review")

    edit_the_proposal(nvim, "Cwidth = 30<Esc>")
    nvim.until(lambda: nvim.look().count("width = 30") == 2)  # also in the preview, with no `:w`
    nvim.type(":quit<CR>")
    nvim.loses("The proposal.")
    nvim.run("doautocmd FocusLost")
    assert (nvim.text, file.read_text()) == (SIZES, SIZES)

    nvim.run("LspAgent accept")
    nvim.loses("to review")
    accepted = "width = 30\narea = 20\n\nheight = 2\n\ndepth = 3\n"
    nvim.until(lambda: (nvim.text, file.read_text()) == (accepted, accepted))

    nvim.run("LspAgent undo")
    nvim.is_told("Undid")
    undone = SIZES.replace("depth=3", "depth = 3")
    nvim.until(lambda: (nvim.text, file.read_text()) == (undone, undone))

    # Now the formatter rewrites the very line that is accepted.
    model.script(edit("sizes.txt", "height = 2", "height=40", done="Higher."))
    nvim.run("LspAgent edit Raise it")
    nvim.sees("height=40", "1 hunk to review")
    nvim.run("LspAgent accept")
    nvim.loses("to review")
    nvim.until(lambda: nvim.text == file.read_text() == undone.replace("height = 2", "height = 40"))


def test_an_edited_proposal_keeps_the_bytes_around_it(nvim, model, shop):
    files = {
        "crlf.py": b"first = 1\r\nsize = 'old'\r\nlast = 3\r\n",
        "bom.py": b"\xef\xbb\xbfsize = 'old'\nlast = '\xc3\xa9'\n",
        "unended.py": b"first = 1\nsize = 'old'",
        "latin.py": b"# coding: latin-1\nsize = 'old'  # \xe9\nlast = '\xfc'\n",
    }
    write(shop, files)
    for name, before in files.items():
        nvim.open(name)
        model.script(edit(name, "'old'", "'new'", done="Renewed."))
        nvim.run("LspAgent edit Renew it")
        nvim.sees("'new'", "✓ verified")

        edit_the_proposal(nvim, ":s/new/mine/<CR>:wq<CR>")
        nvim.loses("The proposal.")
        nvim.sees("'mine'", "✓ verified")
        nvim.run("LspAgent accept")

        nvim.loses("to review")
        if name == "latin.py":  # which is left for the user to save
            nvim.run("write")
        nvim.until(lambda: not nvim.api.eval("&modified"))
        assert (shop / name).read_bytes() == before.replace(b"old", b"mine")
