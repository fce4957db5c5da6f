--- Opens a line that the panel cites. The server says which words of a row name one.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local text = require('lsp-agent.text')

local M = {}

--- The one at or after the cursor, or else the row's last.
---@param otherwise? fun() For a row that cites nothing.
function M.open(otherwise)
  local row, column = api.nvim_get_current_line(), vim.fn.col('.')
  client.request('lspAgent/places', { text = row }, function(found)
    local chosen
    for _, place in ipairs(found.places) do
      chosen = place
      if select(2, row:find(place.text, 1, true)) >= column then
        break
      end
    end
    if chosen then
      buffers.visit(vim.uri_to_bufnr(chosen.uri))
      vim.fn.cursor(chosen.line + 1, 1)
      vim.cmd('normal! ^zvzz')
    elseif otherwise then
      otherwise()
    elseif row:find('%w:%d') then
      text.notify('That names no file of this project.', 'warning')
    end
  end)
end

return M
