--- Lands accepted edits in buffers, and saves them when the server says so.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local text = require('lsp-agent.text')

local M = {}

---@param step table
local function apply_step(step)
  vim.lsp.util.apply_workspace_edit({ documentChanges = { step } }, 'utf-8')
end

--- Setting 'undolevels' ends the current undo block.
---@param buffer integer?
local function break_undo(buffer)
  if buffer then
    api.nvim_buf_call(buffer, function()
      vim.cmd('let &l:undolevels = &l:undolevels')
    end)
  end
end

---@param step lsp.TextDocumentEdit
local function edit(step)
  break_undo(buffers.loaded(step.textDocument.uri))
  apply_step(step)
  break_undo(buffers.loaded(step.textDocument.uri))
end

--- Neovim saves a buffer when it renames its file, so unsaved text is set aside meanwhile.
---@param step lsp.RenameFile
local function rename(step)
  local buffer = buffers.loaded(step.oldUri)
  if not (buffer and vim.bo[buffer].modified) then
    apply_step(step)
    return
  end
  local unsaved = api.nvim_buf_get_lines(buffer, 0, -1, true)
  local is_done, failure = pcall(api.nvim_buf_call, buffer, function()
    vim.cmd('silent edit!')
    apply_step(step)
  end)
  api.nvim_buf_set_lines(buffer, 0, -1, true, unsaved)
  assert(is_done, failure)
end

--- Deleting a buffer would close its windows.
---@param step lsp.DeleteFile
local function delete(step)
  local buffer = buffers.loaded(step.uri)
  for _, window in ipairs(buffer and vim.fn.win_findbuf(buffer) or {}) do
    api.nvim_win_call(window, function()
      vim.cmd('hide enew')
    end)
  end
  apply_step(step)
end

local STEPS = { edit = edit, create = apply_step, rename = rename, delete = delete }

--- The server checks afterwards that each edit has landed.
---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params)
  for _, step in ipairs(params.edit.documentChanges) do
    local is_done, failure = pcall(STEPS[step.kind or 'edit'], step)
    if not is_done then
      return { applied = false, failureReason = tostring(failure) }
    end
  end
  return { applied = true }
end

---@param buffer integer
---@param expected string
---@return boolean
local function reads(buffer, expected)
  -- Where line ends are mixed, the buffer's lines keep their carriage returns.
  local held = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), '\n') .. '\n'
  return held:gsub('\r\n', '\n') == (expected:gsub('\r?\n$', '') .. '\n'):gsub('\r\n', '\n')
end

--- A buffer in which the user has typed since the accept stays unsaved.
---@param params { files: { uri: string, text: string }[] }
function M.save(params)
  for _, file in ipairs(params.files) do
    local buffer = buffers.loaded(file.uri)
    if buffer and reads(buffer, file.text) then
      api.nvim_buf_call(buffer, function()
        local fixes_end = vim.bo.fixendofline
        vim.bo.fixendofline = false -- a final newline would be a change outside the edit
        local is_saved, failure = pcall(api.nvim_command, 'silent update')
        vim.bo.fixendofline = fixes_end
        if not is_saved then
          text.notify(('%s was not saved: %s'):format(vim.fn.expand('%:.'), failure), 'warning')
        end
      end)
    end
  end
end

return M
