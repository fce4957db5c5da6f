--- The commands that work on the panel's session. Most are messages that could be typed.
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local state = require('lsp-agent.state')
local tasks = require('lsp-agent.tasks')
local text = require('lsp-agent.text')

local M = {}

---@param name string
---@param words string
function M.type(name, words)
  tasks.send({
    text = ('/%s %s'):format(name, words),
    session = state.panel.session,
    uri = buffers.place().uri,
  })
end

function M.edit_plan()
  client.request('lspAgent/editPlan', {}, function(document)
    buffers.visit(vim.uri_to_bufnr(document.uri))
  end)
end

---@param title string Empty to be asked for one.
function M.rename(title)
  tasks.with_words(title, 'Title: ', function(typed)
    M.type('rename', typed)
  end)
end

function M.delete()
  local prompt = ('Delete "%s"? You can then no longer undo its edits.'):format(
    text.shortened(state.panel.title, 40)
  )
  vim.ui.select({ 'Keep it', 'Delete it' }, { prompt = prompt }, function(_, choice)
    if choice == 2 then
      M.type('delete', '')
    end
  end)
end

---@param turn string Empty to pick from a list.
function M.rewind(turn)
  local starts = vim
    .iter(state.panel.items)
    :filter(function(item)
      return item.turn ~= nil
    end)
    :rev()
    :totable()
  if turn ~= '' then
    M.type('rewind', turn)
  elseif #starts == 0 then
    text.notify('This session has no turn to rewind.')
  else
    vim.ui.select(starts, {
      prompt = 'Take the conversation and the draft back to before',
      format_item = function(item)
        return ('Turn %d: %s'):format(item.turn, text.shortened(item.title .. item.text, 60))
      end,
    }, function(picked)
      if picked then
        M.type('rewind', tostring(picked.turn))
      end
    end)
  end
end

return M
