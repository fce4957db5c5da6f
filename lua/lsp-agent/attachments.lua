--- Output that goes with the next message.
local api = vim.api
local text = require('lsp-agent.text')

local M = {}

local TERMINAL_LINES = 200

---@type { name: string, text: string }[]
M.waiting = {}

--- The end of the current terminal, or of the one last used.
---@return string
local function terminal_output()
  local latest
  for _, info in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    info.lastused = info.bufnr == api.nvim_get_current_buf() and math.huge or info.lastused
    if vim.bo[info.bufnr].buftype == 'terminal' and (not latest or info.lastused >= latest.lastused) then
      latest = info
    end
  end
  return latest
      and api.nvim_buf_call(latest.bufnr, function()
        local last = vim.fn.prevnonblank(vim.fn.line('$'))
        return table.concat(api.nvim_buf_get_lines(0, math.max(last - TERMINAL_LINES, 0), last, true), '\n')
      end)
    or ''
end

---@return string
local function quickfix_list()
  local lines = vim.tbl_map(function(entry)
    local file = entry.bufnr > 0 and vim.fn.fnamemodify(api.nvim_buf_get_name(entry.bufnr), ':.')
    return (file and ('%s:%d: '):format(file, entry.lnum) or '') .. entry.text
  end, vim.fn.getqflist())
  return table.concat(lines, '\n')
end

local SOURCES = { terminal = terminal_output, quickfix = quickfix_list }

---@param name string An attachment's, "selection" or "turn". Empty for all.
function M.remove(name)
  M.waiting = vim.tbl_filter(function(each)
    return name ~= '' and each.name ~= name
  end, M.waiting)
  local input = require('lsp-agent.panel.input')
  input.selection = name ~= '' and name ~= 'selection' and input.selection or nil
  input.replaces_turn = name ~= '' and name ~= 'turn' and input.replaces_turn or nil
  require('lsp-agent.panel').draw()
end

--- A later attachment replaces an earlier one of the same name.
---@param source string
---@param lines? [integer, integer] These lines of the current buffer, in place of all of the source.
function M.add(source, lines)
  if source == 'nothing' then
    M.remove('')
    return
  end
  local name = source ~= '' and source or (lines and vim.bo.buftype ~= 'terminal') and 'lines' or 'terminal'
  local content = lines and table.concat(api.nvim_buf_get_lines(0, lines[1] - 1, lines[2], true), '\n')
    or SOURCES[name]()
  if vim.trim(content) == '' then
    text.notify(('There is no %s output to attach.'):format(name), 'warning')
    return
  end
  M.waiting = vim.tbl_filter(function(each)
    return each.name ~= name
  end, M.waiting)
  table.insert(M.waiting, { name = name, text = content })
  text.notify(('Attached to your next message: %s.'):format(name))
  require('lsp-agent.panel').draw()
end

return M
