--- Opens a `path:line` that the panel shows.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

--- The one at or after the cursor, or else the row's last.
function M.open()
  local path, line
  for name, number, stop in api.nvim_get_current_line():gmatch('([%w_@./+-]+%.%a%w*):(%d+)()') do
    path, line = name, number
    if stop > vim.fn.col('.') then
      break
    end
  end
  if not (path and state.panel.folder) then
    return
  end
  local file = vim.fs.joinpath(vim.uri_to_fname(state.panel.folder), path)
  if path:find('..', 1, true) or vim.fn.filereadable(file) == 0 then
    text.notify(('There is no %s in this project.'):format(path), 'warning')
    return
  end
  buffers.visit(vim.fn.bufadd(file))
  vim.fn.cursor(tonumber(line) or 1, 1)
  vim.cmd('normal! ^zvzz')
end

return M
