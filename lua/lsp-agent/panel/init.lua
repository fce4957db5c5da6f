--- The panel's two windows: a page, and the input under it.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local config = require('lsp-agent.config')
local input = require('lsp-agent.panel.input')
local rows = require('lsp-agent.panel.rows')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')
local windows = require('lsp-agent.panel.windows')

local M = {}

--- Gives whether a fold is open, and the function that toggles it.
---@alias lsp_agent.Folds fun(name: string, by_default?: boolean): boolean?, fun()

local INPUT_HEIGHT = 4
local BULLET = [[\v^\s*([-*+✓✗!·▸▾❯→○◐●]|\d+\.)\s+]] -- wrapped lines are indented past it
local COMMAND_KEYS = {
  ['<C-c>'] = 'cancel',
  ga = 'answer',
  gb = 'rewind',
  gc = 'continue',
  gp = 'plan',
  gy = 'approve',
  go = 'edit-plan',
  gd = 'reject-plan',
  gn = 'new',
  gs = 'sessions',
  gl = 'changes',
  gm = 'model',
  ge = 'effort',
}

local page = 'chat' ---@type 'chat'|'context'
local page_buffer, input_buffer = -1, -1
local shown = {} ---@type lsp_agent.Row[]
local opened = {} ---@type table<string, boolean> The folds that the user has toggled.

---@type lsp_agent.Folds
local function folds(name, by_default)
  local key = (state.panel.session or '') .. name
  local is_open = vim.F.if_nil(opened[key], by_default)
  return is_open, function()
    opened[key] = not is_open
    M.draw()
  end
end

---@return string
local function winbar()
  ---@param name string
  ---@param label string
  ---@return string
  local function tab(name, label)
    return ('%%#%s# %s %%*'):format(page == name and 'PmenuSel' or 'LspAgentMuted', label)
  end
  return tab('chat', 'Chat') .. tab('context', 'Context') .. ' %<%='
end

--- Scheduled, so that a view which is at once replaced by another does not count.
local note_sight = vim.schedule_wrap(function()
  local window = windows.of(page_buffer)
  if window then
    windows.note_sight(window, shown)
  end
end)

local clock = assert(vim.uv.new_timer()) -- for the elapsed time

function M.draw()
  local window = api.nvim_buf_is_valid(page_buffer)
    and (windows.of(page_buffer) or vim.fn.win_findbuf(page_buffer)[1])
  if not window then
    return
  end
  if state.began then
    clock:start(1000, 0, vim.schedule_wrap(M.draw))
  end
  local width = api.nvim_win_get_width(window) - 2
  local view = api.nvim_win_call(window, vim.fn.winsaveview)
  local follows = page == 'chat' and view.lnum >= #shown
  local previous = shown
  shown = require('lsp-agent.panel.' .. page).rows(folds, width)
  rows.write(page_buffer, previous, shown)
  api.nvim_win_call(window, function()
    vim.fn.winrestview(view)
  end)
  -- An option that slides under the cursor could take an Enter that was meant for something else.
  local option = (shown[view.lnum] or {}).option
  if follows or (option and option ~= (previous[view.lnum] or {}).option) then
    windows.scroll_to_end(window)
  end
  note_sight()
  vim.wo[window][0].winbar = winbar() .. text.for_bar(text.shortened(state.panel.title, width - 16)) .. ' '
  for _, below in ipairs(vim.fn.win_findbuf(input_buffer)) do
    vim.wo[below][0].winbar = input.winbar()
    input.draw_placeholder(input_buffer)
  end
end

---@param name 'chat'|'context'
local function turn_to(name)
  page = name
  M.draw()
  local window = windows.of(page_buffer)
  if window and page == 'chat' then
    windows.scroll_to_end(window)
  elseif window then
    api.nvim_win_set_cursor(window, { 1, 0 })
  end
end

local function activate()
  local row = shown[vim.fn.line('.')]
  if row and row.action then
    row.action()
  else
    local block = row and row.block
    require('lsp-agent.panel.places').open(block and block.kind == 'table' and function()
      require('lsp-agent.panel.messages').show_table(block.lines)
    end or nil)
  end
end

---@param buffer integer
---@param key string
---@param description string
---@param action string|function
local function map(buffer, key, description, action)
  vim.keymap.set('n', key, action, { buffer = buffer, nowait = true, desc = description })
end

---@param buffer integer
---@param filetype string
local function equip(buffer, filetype)
  for key, command in pairs(COMMAND_KEYS) do
    map(buffer, key, 'LspAgent ' .. command, ('<Cmd>LspAgent %s<CR>'):format(command))
  end
  map(buffer, 'q', 'Close the panel', M.close)
  map(buffer, 'g?', 'Help', '<Cmd>help lsp-agent-panel<CR>')
  map(buffer, '<Tab>', 'The other page', function()
    turn_to(page == 'chat' and 'context' or 'chat')
  end)
  vim.bo[buffer].filetype = filetype
end

local function create_buffers()
  if not api.nvim_buf_is_loaded(page_buffer) then
    page_buffer, shown = buffers.scratch('panel'), {}
    vim.bo[page_buffer].undolevels = -1
    vim.bo[page_buffer].formatlistpat = BULLET
    for _, key in ipairs({ '<CR>', 'za', '<2-LeftMouse>' }) do
      map(page_buffer, key, 'Open or fold this', activate)
    end
    for key, name in pairs({ gY = 'copy', gE = 'edit', gR = 'retry' }) do
      map(page_buffer, key, name .. ' this message', function()
        if page == 'chat' then
          require('lsp-agent.panel.messages')[name](shown[vim.fn.line('.')])
        end
      end)
    end
    map(page_buffer, 'i', 'Write a message', M.compose)
    equip(page_buffer, 'lsp-agent')
  end
  if not api.nvim_buf_is_loaded(input_buffer) then
    input_buffer = input.create()
    equip(input_buffer, 'lsp-agent-input')
  end
end

---@param both integer[]
local function watch(both)
  local group = api.nvim_create_augroup('lsp-agent.panel', {})
  api.nvim_create_autocmd('WinResized', { group = group, callback = M.draw })
  api.nvim_create_autocmd({ 'WinScrolled', 'TabEnter' }, { group = group, callback = note_sight })
  api.nvim_create_autocmd('WinClosed', {
    group = group,
    pattern = vim.tbl_map(tostring, both),
    callback = vim.schedule_wrap(function()
      if not (windows.of(page_buffer) and windows.of(input_buffer)) then
        M.close()
      end
    end),
  })
  api.nvim_create_autocmd('WinLeave', {
    group = group,
    callback = function()
      buffers.left_for_panel = buffers.code_window()
    end,
  })
end

function M.close()
  for _, buffer in ipairs({ input_buffer, page_buffer }) do
    for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
      if not pcall(api.nvim_win_close, window, true) then -- the last window cannot be closed
        vim.wo[window].winfixbuf = false
        api.nvim_win_set_buf(window, api.nvim_create_buf(true, false))
      end
    end
  end
end

--- The cursor stays where it is.
function M.open()
  if windows.of(page_buffer) and windows.of(input_buffer) then
    return
  end
  M.close()
  require('lsp-agent.highlights').define()
  create_buffers()
  local width = math.min(config.options.panel_width, math.floor(vim.o.columns / 2))
  local above = windows.open(page_buffer, { split = config.options.panel_side, win = -1, width = width }, {
    conceallevel = 2,
    concealcursor = 'nc',
    smoothscroll = true,
    scrolloff = 0,
    breakindentopt = 'list:-1',
    statusline = " %{v:lua.require'lsp-agent.status'.fitted(1)}",
  })
  local below = windows.open(input_buffer, { split = 'below', win = above, height = INPUT_HEIGHT }, {
    winfixheight = true,
    statusline = ' <CR> send  <C-j> new line',
  })
  watch({ above, below })
  turn_to(page)
  require('lsp-agent.sessions').choose({})
end

function M.show_chat()
  M.open()
  turn_to('chat')
end

---@param is_wanted fun(row: lsp_agent.Row): boolean
function M.go_to(is_wanted)
  M.toggle('chat')
  vim.fn.cursor(vim.iter(ipairs(shown)):find(function(_, row)
    return is_wanted(row)
  end) or #shown, 1)
end

--- With a page's name it goes there, and does not close.
---@param name? 'chat'|'context'|''
function M.toggle(name)
  if (name or '') == '' and windows.of(page_buffer) then
    M.close()
    return
  end
  require('lsp-agent.sessions').reopen_last()
  M.open()
  turn_to(name ~= '' and name or page --[[@as 'chat'|'context']])
  api.nvim_set_current_win(assert(windows.of(page_buffer)))
end

---@param selection? lsp_agent.Place
function M.compose(selection)
  input.selection = selection
  require('lsp-agent.sessions').reopen_last()
  M.show_chat()
  api.nvim_set_current_win(assert(windows.of(input_buffer)))
  vim.cmd.startinsert({ bang = true })
end

return M
