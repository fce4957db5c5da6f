--- The panel is a list of rows. This makes them, and puts them in a buffer.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local syntax = require('lsp-agent.syntax')
local text = require('lsp-agent.text')

local M = {}

---@class lsp_agent.Row
---@field text string
---@field marks lsp_agent.Mark[]
---@field action? fun() What Enter does on it.
---@field question? string The id of the question that it is a part of.
---@field option? string The answer that it gives, with its question's id.
---@field block? { kind: 'code'|'table', lines: string[] } The one that it is a part of.
---@field on_sight? fun() Called when it is on the screen.

local NAMESPACE = api.nvim_create_namespace('lsp-agent.panel')

M.BLANK = { text = '', marks = {} }

---@param chunks { [1]: string, [2]: string? }[] Text and its highlight group.
---@param action? fun()
---@return lsp_agent.Row
function M.of(chunks, action)
  local row = { text = '', marks = {}, action = action }
  for _, chunk in ipairs(chunks) do
    local start = #row.text
    row.text = row.text .. text.printable(chunk[1])
    table.insert(row.marks, { start = start, stop = #row.text, group = chunk[2] })
  end
  return row
end

---@param content string
---@param prefix string
---@param group? string
---@return lsp_agent.Row[]
function M.plain(content, prefix, group)
  return vim.tbl_map(function(line)
    return M.of({ { prefix, 'LspAgentAccent' }, { line, group } })
  end, content == '' and {} or text.lines(vim.trim(content)))
end

---@param lines string[]
---@param language string
---@return lsp_agent.Row[]
function M.coloured(lines, language)
  local rows, block = {}, nil
  for index, marks in ipairs(syntax.marks(lines, language, 1)) do
    local line = lines[index]
    local is_fence = vim.iter(marks):any(function(mark)
      return mark.hides_line
    end)
    if is_fence then
      block = not (block and block.kind == 'code') and { kind = 'code', lines = {} } or nil
    else
      if not (block and block.kind == 'code') then
        block = line:find('^%s*|') and (block or { kind = 'table', lines = {} }) or nil
      end
      vim.list_extend(block and block.lines or {}, { line })
      table.insert(rows, { text = line, marks = marks, block = block })
    end
  end
  return rows
end

--- The parts of a text that can be parsed alone: it is cut at blank lines outside code and lists.
---@param lines string[]
---@return string[][]
local function parts_of(lines)
  local parts, fence = { {} }, nil
  for index, line in ipairs(lines) do
    if not fence and lines[index - 1] == '' and line:find('^%S') then
      table.insert(parts, {})
    end
    table.insert(parts[#parts], line)
    local marker = line:match('^%s*(```+)') or line:match('^%s*(~~~+)')
    if marker and (not fence or vim.startswith(marker, fence)) then
      fence = not fence and marker or nil
    end
  end
  return parts
end

local parsed = {} ---@type table<string, lsp_agent.Row[]> The parts of the latest text, which may be streaming.

--- Each text is parsed alone, so that an open fence in one cannot spill into the next.
---@param content string
---@return lsp_agent.Row[]
function M.markdown(content)
  local rows, earlier = {}, parsed
  parsed = {}
  for _, part in ipairs(content == '' and {} or parts_of(text.lines(vim.trim(content)))) do
    local key = table.concat(part, '\n')
    parsed[key] = parsed[key] or earlier[key] or M.coloured(part, 'markdown')
    vim.list_extend(rows, parsed[key])
  end
  return rows
end

--- Writes only from the first row that differs, so that streaming stays cheap in a long session.
---@param buffer integer
---@param old lsp_agent.Row[]
---@param new lsp_agent.Row[]
function M.write(buffer, old, new)
  local same = 0
  while same < #new and vim.deep_equal(new[same + 1], old[same + 1]) do
    same = same + 1
  end
  local changed = vim.list_slice(new, same + 1)
  api.nvim_buf_clear_namespace(buffer, NAMESPACE, same, -1)
  buffers.fill(
    buffer,
    same,
    vim.tbl_map(function(row)
      return row.text
    end, changed)
  )
  for index, row in ipairs(changed) do
    for _, mark in ipairs(row.marks) do
      local options = { end_col = mark.stop, hl_group = mark.group, conceal = mark.conceal, strict = false }
      api.nvim_buf_set_extmark(buffer, NAMESPACE, same + index - 1, mark.start, options)
    end
  end
end

return M
