--- Syntax colours for text that is in no buffer.
local api = vim.api

local M = {}

---@class lsp_agent.Mark
---@field start integer A byte offset in its line.
---@field stop integer
---@field group? string
---@field conceal? string
---@field hides_line? boolean

local MAX_LINES, MAX_COLUMNS = 500, 300
local NOT_COLOURS = { spell = true, nospell = true, none = true }

---@param language string
---@return boolean
local function has_parser(language)
  local is_found, query = pcall(vim.treesitter.query.get, language, 'highlights')
  return is_found and query ~= nil
end

---@param lines string[]
---@param language string
---@param first integer
---@param marks lsp_agent.Mark[][]
local function mark_by_tree(lines, language, first, marks)
  local source = table.concat(lines, '\n') .. '\n'
  local parser = vim.treesitter.get_string_parser(source, language)
  parser:parse({ first - 1, #lines })
  parser:for_each_tree(function(tree, part)
    local query = vim.treesitter.query.get(part:lang(), 'highlights')
    if not query then
      return
    end
    for id, node, metadata in query:iter_captures(tree:root(), source, first - 1, #lines) do
      local name, top, left, bottom, right = query.captures[id], node:range()
      local is_colour = not NOT_COLOURS[name] and not vim.startswith(name, '_')
      for row = math.max(top + 1, first), is_colour and math.min(bottom + 1, #lines) or 0 do
        table.insert(marks[row - first + 1], {
          start = row == top + 1 and left or 0,
          stop = row == bottom + 1 and right or #lines[row],
          group = ('@%s.%s'):format(name, part:lang()),
          conceal = metadata.conceal or (metadata[id] or {}).conceal,
          hides_line = metadata.conceal_lines ~= nil,
        })
      end
    end
  end)
end

--- Vim's own syntax files work only in a buffer.
---@param lines string[]
---@param filetype string
---@param first integer
---@param marks lsp_agent.Mark[][]
local function mark_by_patterns(lines, filetype, first, marks)
  local buffer = api.nvim_create_buf(false, true)
  api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  api.nvim_buf_call(buffer, function()
    vim.bo.syntax = filetype
    for row = first, math.min(#lines, first + MAX_LINES) do
      local last
      for column = 1, math.min(#lines[row], MAX_COLUMNS) do
        local group = vim.fn.synIDattr(vim.fn.synID(row, column, 1), 'name')
        if last and last.group == group then
          last.stop = column
        else
          last = { start = column - 1, stop = column, group = group }
          table.insert(marks[row - first + 1], group ~= '' and last or nil)
        end
      end
    end
  end)
  api.nvim_buf_delete(buffer, { force = true })
end

--- The marks of each line from `first` on, weakest first. Earlier lines are only context.
---@param lines string[]
---@param filetype string
---@param first integer
---@return lsp_agent.Mark[][]
function M.marks(lines, filetype, first)
  local marks = {}
  for row = first, #lines do
    marks[row - first + 1] = {}
  end
  if filetype ~= '' and #marks > 0 then
    local language = vim.treesitter.language.get_lang(filetype) or filetype
    if has_parser(language) then
      mark_by_tree(lines, language, first, marks)
    else
      mark_by_patterns(lines, filetype, first, marks)
    end
  end
  return marks
end

return M
