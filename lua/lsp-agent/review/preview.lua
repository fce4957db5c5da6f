--- Draws pending hunks with extmarks, which change no text and move with typing.
local api = vim.api
local lines = require('lsp-agent.review.lines')
local pending_hunks = require('lsp-agent.review.pending')
local syntax = require('lsp-agent.syntax')

local M = {}

local NAMESPACE = api.nvim_create_namespace('lsp-agent.preview')
local LINE_PRIORITY, WORD_PRIORITY = 190, 191

local anchors = {} ---@type table<string, { buffer: integer, mark: integer, row: integer, hunk: lsp_agent.Hunk }> By key.
local colours = {} ---@type table<string, lsp_agent.Mark[][]> Kept, as every keystroke redraws.

---@param buffer integer
---@param change lsp_agent.Change
---@return lsp_agent.Mark[][]
local function colours_of(buffer, change)
  local filetype = vim.bo[buffer].filetype
  local key = filetype .. '\n' .. #change.newLines .. table.concat(change.newLines, '\n')
  if not colours[key] then
    local above = api.nvim_buf_get_lines(buffer, 0, change.line, false)
    local first = #above + 1
    colours[key] = syntax.marks(vim.list_extend(above, change.newLines), filetype, first)
  end
  return colours[key]
end

---@param buffer integer
---@param row integer
---@param column integer
---@param options vim.api.keyset.set_extmark
---@return integer
local function mark(buffer, row, column, options)
  options.strict = false -- the user may have typed since the server looked
  row = math.min(row, api.nvim_buf_line_count(buffer) - 1)
  return api.nvim_buf_set_extmark(buffer, NAMESPACE, row, column, options)
end

---@param buffer integer
---@param row integer
---@param count integer
---@param group string
local function tint(buffer, row, count, group)
  if count > 0 then
    mark(buffer, row, 0, { end_row = row + count, hl_group = group, hl_eol = true, priority = LINE_PRIORITY })
  end
end

---@param buffer integer
---@param row integer They go above this row, which may be one past the last.
---@param virtual lsp_agent.Chunk[][]
local function insert(buffer, row, virtual)
  local options = { virt_lines = virtual, virt_lines_above = row == 0, virt_lines_overflow = 'scroll' }
  mark(buffer, math.max(row - 1, 0), 0, options)
  -- Lines above the first stay out of sight until the window is scrolled to them.
  for _, window in ipairs(row == 0 and vim.fn.win_findbuf(buffer) or {}) do
    api.nvim_win_call(window, function()
      if vim.fn.line('w0') == 1 then
        vim.fn.winrestview({ topfill = math.max(#virtual, vim.fn.winsaveview().topfill) })
      end
    end)
  end
end

--- The room for text in the narrowest window that shows the buffer.
---@param buffer integer
---@return integer
local function width_for(buffer)
  local width = vim.o.columns
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local info = vim.fn.getwininfo(window)[1]
    width = math.min(width, info.width - info.textoff)
  end
  return math.max(width, 1)
end

---@param buffer integer
---@param change lsp_agent.Change
---@param label? lsp_agent.Chunk[][]
local function draw_change(buffer, change, label)
  tint(buffer, change.line, #change.oldLines, 'LspAgentRemoved')
  for _, span in ipairs(change.oldSpans) do
    local options = { end_col = span['end'], hl_group = 'LspAgentRemovedWord', priority = WORD_PRIORITY }
    mark(buffer, change.line + span.line, span.start, options)
  end
  local virtual = lines.added(change, colours_of(buffer, change), width_for(buffer))
  insert(buffer, change.line + #change.oldLines, vim.list_extend(virtual, label or {}))
end

--- A renamed file is one hunk, of which most lines usually stay.
---@param hunk lsp_agent.Hunk
---@return lsp_agent.Change[]
local function changes_within(hunk)
  local diff = vim.text.diff or vim.diff ---@diagnostic disable-line: deprecated
  local old, new = table.concat(hunk.oldLines, '\n') .. '\n', table.concat(hunk.newLines, '\n') .. '\n'
  return vim.tbl_map(function(found)
    local old_start, old_count, new_start, new_count = unpack(found)
    local untested = vim.tbl_map(function(index)
      return index - new_start + 1
    end, hunk.untestedLines)
    local errors = vim.deepcopy(hunk.errors)
    for _, each in ipairs(errors) do
      each.span.line = each.span.line - new_start + 1
    end
    return {
      untestedLines = untested,
      errors = errors,
      line = old_count == 0 and old_start or old_start - 1,
      oldLines = vim.list_slice(hunk.oldLines, old_start, old_start + old_count - 1),
      newLines = vim.list_slice(hunk.newLines, new_start, new_start + new_count - 1),
      oldSpans = {},
      newSpans = {},
    }
  end, diff(old, new, { result_type = 'indices' }) --[[@as integer[][] ]])
end

---@param buffer integer
---@param pending lsp_agent.Pending
---@param label lsp_agent.Chunk[][]
local function draw_hunk(buffer, pending, label)
  local action, hunk = pending.file.action, pending.hunk
  local first_row = #hunk.oldLines == 0 and math.max(hunk.line - 1, 0) or hunk.line
  anchors[pending.key] =
    { buffer = buffer, mark = mark(buffer, first_row, 0, {}), row = first_row, hunk = hunk }
  if action == 'edit' then
    draw_change(buffer, hunk, label)
    return
  end
  insert(buffer, 0, label)
  if action == 'rename' then
    for _, change in ipairs(changes_within(hunk)) do
      draw_change(buffer, change)
    end
  else
    tint(
      buffer,
      0,
      api.nvim_buf_line_count(buffer),
      action == 'create' and 'LspAgentAdded' or 'LspAgentRemoved'
    )
    for _, found in ipairs(hunk.errors) do
      mark(buffer, found.span.line, found.span.start, {
        end_col = found.span['end'],
        hl_group = 'LspAgentProposedError',
        virt_text = { { lines.error(found.message), 'LspAgentError' } },
      })
    end
    for _, row in ipairs(hunk.untestedLines) do
      mark(buffer, row, 0, { virt_text = { { lines.UNTESTED, 'LspAgentWarning' } } })
    end
  end
end

---@param key string
---@return integer?
local function row_now(key)
  local anchor = anchors[key]
  if anchor and api.nvim_buf_is_loaded(anchor.buffer) then
    return api.nvim_buf_get_extmark_by_id(anchor.buffer, NAMESPACE, anchor.mark, {})[1]
  end
end

function M.draw()
  -- Until the server has heard of the latest typing, only the marks know where its hunks are.
  for key, anchor in pairs(anchors) do
    anchor.hunk.line = anchor.hunk.line + (row_now(key) or anchor.row) - anchor.row
  end
  for _, anchor in pairs(anchors) do
    if api.nvim_buf_is_valid(anchor.buffer) then
      api.nvim_buf_clear_namespace(anchor.buffer, NAMESPACE, 0, -1)
    end
  end
  pending_hunks.drop_decided_stand_ins()
  local all = pending_hunks.all()
  anchors, colours = {}, #all > 0 and colours or {}
  for index, pending in ipairs(all) do
    local buffer = pending_hunks.buffer_of(pending)
    if buffer then
      draw_hunk(buffer, pending, lines.label(pending, ('%d/%d'):format(index, #all), width_for(buffer)))
    end
  end
end

--- Where a hunk is now, from 1 and inclusive. An insertion has the lines on both its sides.
---@param pending lsp_agent.Pending
---@return integer first
---@return integer last
function M.lines_of(pending)
  local hunk = pending.hunk
  if pending.file.action ~= 'edit' then
    return 1, math.huge --[[@as integer]]
  end
  local first = (row_now(pending.key) or hunk.line) + 1
  return first, first + (#hunk.oldLines == 0 and math.min(hunk.line, 1) or #hunk.oldLines - 1)
end

---@return boolean
function M.is_in_sight()
  return vim.iter(pending_hunks.all()):any(function(pending)
    local window = vim.fn.bufwinid(pending_hunks.buffer_of(pending) or -1)
    local first, last = M.lines_of(pending)
    return window ~= -1 and first <= vim.fn.line('w$', window) and last >= vim.fn.line('w0', window)
  end)
end

return M
