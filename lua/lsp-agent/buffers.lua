--- Finding the user's buffers and windows, and making our own.
local api = vim.api

local M = {}

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  return api.nvim_buf_is_valid(buffer)
    and vim.bo[buffer].buftype == ''
    and api.nvim_buf_get_name(buffer) ~= ''
    and vim.startswith(vim.uri_from_bufnr(buffer), 'file:')
end

---@param uri string
---@return integer?
function M.loaded(uri)
  local name = vim.uri_to_fname(uri)
  return vim.fn.bufloaded(name) == 1 and vim.fn.bufadd(name) or nil
end

--- The window that the user works in: the current one, unless that is the panel, a terminal or the like.
---@return integer?
function M.code_window()
  local recent = { api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr('#')), M.left_for_panel or 0 }
  return vim.iter(vim.list_extend(recent, api.nvim_tabpage_list_wins(0))):find(function(window)
    if not vim.list_contains(api.nvim_tabpage_list_wins(0), window) then
      return false
    end
    local buffer = api.nvim_win_get_buf(window)
    return (vim.bo[buffer].buftype == '' or vim.b[buffer].lsp_agent_new_file ~= nil)
      and api.nvim_win_get_config(window).relative == ''
  end)
end

---@type integer? The code window from which the user last went to the panel.
M.left_for_panel = nil

--- Goes to the code window, or a new one, and shows the buffer there. `<C-o>` leads back.
---@param buffer integer
function M.visit(buffer)
  api.nvim_set_current_win(M.code_window() or api.nvim_open_win(buffer, false, { split = 'left', win = -1 }))
  vim.cmd("normal! m'")
  api.nvim_win_set_buf(0, buffer)
  vim.bo[buffer].buflisted = vim.bo[buffer].buftype == ''
end

--- The file and lines that a task is about. With no lines, the cursor.
---@param lines? [integer, integer] From 1, inclusive.
---@return lsp_agent.Place
function M.place(lines)
  local window = M.code_window()
  local buffer = window and api.nvim_win_get_buf(window)
  if not (window and buffer and M.is_file(buffer)) then
    return {}
  end
  local cursor = api.nvim_win_get_cursor(window)
  local start = { line = cursor[1] - 1, character = cursor[2] }
  local range = { start = start, ['end'] = start }
  if lines and window == api.nvim_get_current_win() then
    local last = api.nvim_buf_get_lines(buffer, lines[2] - 1, lines[2], true)[1]
    range.start = { line = lines[1] - 1, character = 0 }
    range['end'] = { line = lines[2] - 1, character = #last }
  end
  return { uri = vim.uri_from_bufnr(buffer), range = range }
end

---@param buffer integer
---@param first integer
---@param lines string[] They replace all from `first` on.
function M.fill(buffer, first, lines)
  vim.bo[buffer].modifiable = true
  api.nvim_buf_set_lines(buffer, first, -1, false, lines)
  vim.bo[buffer].modifiable = false
end

--- A buffer that is never saved, and whose text sets no options.
---@param name string
---@return integer
function M.scratch(name)
  local buffer = api.nvim_create_buf(false, true)
  vim.bo[buffer].modeline = false
  name = 'lsp-agent://' .. require('lsp-agent.text').printable(name)
  api.nvim_buf_set_name(buffer, vim.fn.bufexists(name) == 1 and ('%s (%d)'):format(name, buffer) or name)
  return buffer
end

--- A read-only buffer for a tab page of its own, which `q` closes.
---@param name string
---@param content string
---@return integer
function M.viewer(name, content)
  local buffer = M.scratch(name)
  M.fill(buffer, 0, require('lsp-agent.text').lines((content:gsub('\r?\n$', ''))))
  vim.bo[buffer].bufhidden = 'wipe'
  vim.keymap.set('n', 'q', '<Cmd>tabclose<CR>', { buffer = buffer, nowait = true, desc = 'Close' })
  return buffer
end

return M
