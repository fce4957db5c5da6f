--- A drafted file in a buffer that the user can edit. `:write` changes the draft, and not their file.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local text = require('lsp-agent.text')

local M = {}

local SAVE_MS = 30000

local open = {} ---@type table<string, integer> Buffers, by session and path.

---@param pending lsp_agent.Pending
---@return integer?
local function buffer_of(pending)
  local buffer = open[pending.review.session .. pending.file.path]
  return buffer and api.nvim_buf_is_loaded(buffer) and buffer or nil
end

---@param pending lsp_agent.Pending
---@return boolean
function M.has_unsaved_edit(pending)
  local buffer = buffer_of(pending)
  return buffer ~= nil and vim.bo[buffer].modified
end

--- It waits for the answer, so that `:wq` closes the buffer only if the draft has taken its text.
---@param params table
---@return string? problem
local function amend(params)
  local server = client.get()
  ---@diagnostic disable-next-line: param-type-mismatch
  local answer = server and server:request_sync('lspAgent/amend', params, SAVE_MS)
  if not answer then
    return 'The server did not answer.'
  end
  return answer.err and answer.err.message
end

---@param pending lsp_agent.Pending
---@param drafted string
---@return integer
local function create(pending, drafted)
  local buffer = buffers.scratch('proposal/' .. pending.file.path)
  local ending = drafted:match('\r?\n') or '\n'
  local last = drafted:match('\r?\n$') or ''
  api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(drafted:sub(1, #drafted - #last), '\r?\n'))
  vim.bo[buffer].buftype, vim.bo[buffer].bufhidden, vim.bo[buffer].modified = 'acwrite', 'wipe', false
  vim.bo[buffer].filetype = vim.filetype.match({ filename = pending.file.path }) or ''
  local own = buffers.loaded(pending.file.uri)
  for _, option in ipairs(own and { 'expandtab', 'shiftwidth', 'softtabstop', 'tabstop' } or {}) do
    vim.bo[buffer][option] = vim.bo[own][option]
  end
  ---@return string
  local function content()
    return table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), ending) .. last
  end
  local before = content()
  api.nvim_create_autocmd('BufWriteCmd', {
    buffer = buffer,
    callback = function()
      local after = content()
      local problem =
        amend({ session = pending.review.session, path = pending.file.path, before = before, after = after })
      if problem then
        text.notify(problem, 'error')
      elseif api.nvim_buf_is_valid(buffer) then -- other plugins run during the wait
        before, vim.bo[buffer].modified = after, false
      end
    end,
  })
  open[pending.review.session .. pending.file.path] = buffer
  return buffer
end

---@param pending lsp_agent.Pending
function M.edit(pending)
  if pending.file.action == 'delete' then
    text.notify('A deletion has no text to edit.', 'warning')
    return
  end
  client.request(
    'lspAgent/preview',
    { session = pending.review.session, path = pending.file.path },
    function(texts)
      local buffer = buffer_of(pending) or create(pending, texts.after)
      local window = vim.fn.win_findbuf(buffer)[1]
        or api.nvim_open_win(buffer, false, { split = 'below', win = buffers.code_window() or 0 })
      api.nvim_set_current_win(window)
      vim.wo[window][0].winbar = ' The proposal. :w checks it again, and your file stays as it is.'
      vim.fn.cursor(pending.hunk.draftedLine + 1, 1)
      vim.cmd('normal! ^zz')
    end
  )
end

return M
