--- The list of all pending changes: each task, its files and their hunks.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local decisions = require('lsp-agent.review.decisions')
local highlights = require('lsp-agent.highlights')
local pending_hunks = require('lsp-agent.review.pending')
local rows = require('lsp-agent.panel.rows')
local windows = require('lsp-agent.panel.windows')

local M = {}

local HEIGHT = 10
local MUTED = 'LspAgentMuted'

local buffer = -1
local shown = {} ---@type lsp_agent.Row[]
local hunks_by_row = {} ---@type lsp_agent.Pending[][]

---@param pending lsp_agent.Pending
---@return lsp_agent.Row
local function hunk_row(pending)
  local hunk = pending.hunk
  local note = hunk.conflict and 'conflict'
    or hunk.errors[1] and '✗ ' .. hunk.errors[1].message
    or hunk.tested
  return rows.of({
    { ('    %d: '):format(hunk.line + 1), MUTED },
    { vim.trim(hunk.newLines[1] or hunk.oldLines[1] or '') },
    { '  ' .. note, (hunk.conflict or hunk.errors[1]) and 'LspAgentError' or MUTED },
  })
end

function M.draw()
  if not api.nvim_buf_is_loaded(buffer) then
    return
  end
  local previous, of_task, of_file = shown, {}, {}
  shown, hunks_by_row = {}, {}
  ---@param row lsp_agent.Row
  ---@param hunks lsp_agent.Pending[]
  local function add(row, hunks)
    table.insert(shown, row)
    table.insert(hunks_by_row, hunks)
  end
  for _, pending in ipairs(pending_hunks.all()) do
    local review, file = pending.review, pending.file
    if pending.hunk == review.files[1].hunks[1] then
      local sign, group = highlights.look(review.standing, review.tone)
      of_task = {}
      add(rows.of({ { sign .. ' ' .. review.label, group }, { '  ' .. review.title, MUTED } }), of_task)
    end
    if pending.hunk == file.hunks[1] then
      of_file = {}
      add(rows.of({ { '  ' .. file.title, 'LspAgentHeading' } }), of_file)
    end
    table.insert(of_task, pending)
    table.insert(of_file, pending)
    if file.action == 'edit' then
      add(hunk_row(pending), { pending })
    end
  end
  if #shown == 0 then
    add(rows.of({ { 'There is nothing to review.', MUTED } }), {})
  end
  rows.write(buffer, previous, shown)
end

---@param key string
---@param description string
---@param act fun(hunks: lsp_agent.Pending[])
local function map(key, description, act)
  vim.keymap.set('n', key, function()
    local hunks = hunks_by_row[vim.fn.line('.')] or {}
    if #hunks > 0 then
      act(hunks)
    end
  end, { buffer = buffer, nowait = true, desc = description })
end

local function create()
  buffer, shown = buffers.scratch('changes'), {}
  map('<CR>', 'Go to this', function(hunks)
    require('lsp-agent.review').reveal(hunks[1])
  end)
  map('e', 'Edit the proposal', function(hunks)
    require('lsp-agent.review.proposal').edit(hunks[1])
  end)
  for key, verb in pairs({ a = 'accept', r = 'reject' }) do
    map(key, verb .. ' this', function(hunks)
      decisions.decide(verb, hunks)
    end)
    map(key:upper(), verb .. ' all', function()
      decisions.decide(verb, pending_hunks.all())
    end)
  end
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, nowait = true, desc = 'Close' })
  vim.bo[buffer].filetype = 'lsp-agent-changes'
end

function M.open()
  if not api.nvim_buf_is_loaded(buffer) then
    create()
  end
  M.draw()
  local placement = { split = 'below', win = buffers.code_window() or 0, height = HEIGHT }
  api.nvim_set_current_win(windows.of(buffer) or windows.open(buffer, placement, {
    wrap = false,
    cursorline = true,
    statusline = ' Pending changes%=<CR> go  a accept  r reject  e edit  A/R all  q close ',
  }))
end

return M
