--- Copying, editing and retrying the message at the cursor.
local buffers = require('lsp-agent.buffers')
local chat = require('lsp-agent.panel.chat')
local input = require('lsp-agent.panel.input')
local text = require('lsp-agent.text')

local M = {}

---@return lsp_agent.Item?
local function own_message()
  local item = chat.item_at(vim.fn.line('.'))
  if item and item.turn then
    return item
  end
  text.notify('Put the cursor on a message of yours first.')
end

--- The block of code at the cursor, or else the whole message.
---@param row lsp_agent.Row?
function M.copy(row)
  local item, block = chat.item_at(vim.fn.line('.')), row and row.block
  local copied = block and block.kind == 'code' and table.concat(block.lines, '\n') .. '\n'
    or item and item.text
  if copied then
    vim.fn.setreg(vim.v.register, copied)
    text.notify('Copied.')
  end
end

function M.edit()
  local item = own_message()
  if item and item.isTyped then
    require('lsp-agent.panel').compose()
    input.replace_turn(item)
    require('lsp-agent.panel').draw()
  elseif item then
    text.notify('That task has no typed message to edit.')
  end
end

function M.retry()
  local item = own_message()
  if item then
    require('lsp-agent.session_commands').type('retry', tostring(item.turn))
  end
end

--- The panel wraps its lines, so a table gets a tab page in which it scrolls.
---@param lines string[]
function M.show_table(lines)
  vim.cmd('tab sbuffer ' .. buffers.viewer('table', table.concat(lines, '\n')))
  vim.bo.filetype, vim.wo[0][0].wrap = 'markdown', false
end

return M
