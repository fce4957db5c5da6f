-- Neovim with no plugin: types an error without saving, picks Fix, accepts, and undoes.
local config = vim.json.decode(arg[1])

local function wait(what, condition)
  assert(vim.wait(60000, condition, 10), 'timed out waiting for ' .. what)
end

local question
vim.lsp.config('lsp-agent', {
  cmd = config.agent,
  filetypes = { 'python' },
  root_dir = vim.fn.getcwd(),
  handlers = {
    ['window/showMessageRequest'] = function(_, params)
      question = params.message
      return params.actions[1]
    end,
  },
})
vim.lsp.config('ty', { cmd = config.checker, filetypes = { 'python' }, root_dir = vim.fn.getcwd() })
vim.lsp.enable({ 'lsp-agent', 'ty' })
vim.cmd.edit('shop/item.py')
local buffer = vim.api.nvim_get_current_buf()
local function text()
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n')
end
wait('both servers', function()
  return #vim.lsp.get_clients({ bufnr = buffer }) == 2
end)

vim.api.nvim_buf_set_lines(buffer, -1, -1, true, { '    größe: int = "😀"' })
vim.o.undolevels = vim.o.undolevels -- ends the undo step, as leaving Insert mode would
local typed = text()
wait('a diagnostic', function()
  return #vim.diagnostic.get(buffer) > 0
end)
local diagnostic = vim.diagnostic.get(buffer)[1]
vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return vim.startswith(action.title, 'Fix') and not action.title:find('all in this file')
  end,
})
wait('the edit', function()
  return text() ~= typed
end)

local result = { question = question, fixed = text(), modified = vim.bo[buffer].modified }
vim.api.nvim_buf_call(buffer, vim.cmd.undo)
result.undo_restores = text() == typed
io.stdout:write(vim.json.encode(result))
