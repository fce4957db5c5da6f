--- Opening, finding and scrolling the panel's windows.
local api = vim.api

local M = {}

local WINDOW_OPTIONS =
  { wrap = true, linebreak = true, breakindent = true, winfixwidth = true, winfixbuf = true }

---@param buffer integer
---@return integer? window In this tab page.
function M.of(buffer)
  local window = api.nvim_buf_is_valid(buffer) and vim.fn.bufwinid(buffer) or -1
  return window ~= -1 and window or nil
end

---@param buffer integer
---@param placement vim.api.keyset.win_config
---@param options table<string, any>
---@return integer
function M.open(buffer, placement, options)
  local window = api.nvim_open_win(buffer, false, placement)
  local bare = { number = false, relativenumber = false, list = false, spell = false, foldenable = false }
  local plain = {
    signcolumn = 'no',
    foldcolumn = '0',
    colorcolumn = '',
    statuscolumn = ' ',
    fillchars = 'eob: ,lastline: ',
  }
  for name, value in pairs(vim.tbl_extend('force', bare, plain, WINDOW_OPTIONS, options)) do
    vim.wo[window][0][name] = value
  end
  return window
end

---@param window integer
function M.scroll_to_end(window)
  api.nvim_win_call(window, function()
    -- With 'smoothscroll', `zb` can leave the last line below the window.
    vim.cmd('noautocmd setlocal nosmoothscroll')
    vim.cmd('keepjumps normal! G$zb')
    vim.cmd('noautocmd setlocal smoothscroll')
  end)
end

--- Calls `on_sight` of the rows that are wholly on the screen.
---@param window integer
---@param shown lsp_agent.Row[]
function M.note_sight(window, shown)
  if api.nvim_win_get_tabpage(window) ~= api.nvim_get_current_tabpage() then
    return
  end
  local is_top_cut = api.nvim_win_call(window, vim.fn.winsaveview).skipcol > 0
  for line = vim.fn.line('w0', window) + (is_top_cut and 1 or 0), vim.fn.line('w$', window) do
    local on_sight = shown[line] and shown[line].on_sight
    if on_sight then
      on_sight()
    end
  end
end

return M
