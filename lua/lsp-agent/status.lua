--- The status line's item.
local highlights = require('lsp-agent.highlights')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local GROUPS = { review = 'LspAgentGood', needs_you = 'LspAgentWarning' }
local OTHER_ITEMS_WIDTH = 22 -- our sign, the modified flag and the ruler

---@return string
function M.text()
  local activity, figures = state.status.activity, state.status.figures
  return text.printable(activity .. ((activity ~= '' and figures ~= '') and ' · ' or '') .. figures)
end

--- The first parts of the text, as many as fit in the status line that is being drawn.
---@param taken integer The width of all else in it.
---@return string
function M.fitted(taken)
  local room = (vim.o.laststatus == 3 and vim.o.columns or vim.api.nvim_win_get_width(0)) - taken
  local parts = vim.split(M.text(), ' · ', { plain = true })
  while #parts > 0 and vim.fn.strdisplaywidth(table.concat(parts, ' · ')) > room do
    table.remove(parts)
  end
  return table.concat(parts, ' · ')
end

---@return string
function M.item()
  if M.text() == '' then
    return ''
  end
  -- A status line that is too long loses its start, where the file's name is.
  local name_width = vim.fn.strdisplaywidth(vim.fn.expand('%:~:.'))
  local shown, group = text.for_bar(M.fitted(name_width + OTHER_ITEMS_WIDTH)), GROUPS[state.status.phase]
  local sign, bad_group = highlights.look(state.status.standing, 'normal')
  local is_bad = sign ~= highlights.SIGNS.normal
  group = is_bad and bad_group or group
  local dot = group and ('%%#%s#%s%%* '):format(group, is_bad and sign or '●') or ''
  return "%@v:lua.require'lsp-agent.status'.on_click@" .. dot .. shown .. '%X'
end

function M.on_click()
  require('lsp-agent.panel').toggle()
end

---@param status lsp_agent.Status
function M.update(status)
  state.status = status
  vim.api.nvim_exec_autocmds('User', { pattern = 'LspAgentStatus', modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

return M
