--- The status line's item.
local highlights = require('lsp-agent.highlights')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local GROUPS = { review = 'LspAgentGood', needs_you = 'LspAgentWarning' }

---@return string
function M.text()
  local activity, figures = state.status.activity, state.status.figures
  return text.printable(activity .. ((activity ~= '' and figures ~= '') and ' · ' or '') .. figures)
end

---@return string
function M.item()
  local shown, group = text.for_bar(M.text()), GROUPS[state.status.phase]
  if shown == '' then
    return ''
  end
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
