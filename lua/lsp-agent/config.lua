--- The options given to `setup`.
local M = {}

---@class lsp_agent.Options
---@field cmd? string[] Starts the server.
---@field settings? table<string, any> The server's settings, named as in its `config.toml`.
---@field panel_side? 'left'|'right'
---@field panel_width? integer
---@field hints? boolean Whether previews name the commands that decide them.

---@class lsp_agent.Config
local DEFAULTS = {
  cmd = { 'lsp-agent', 'serve' },
  settings = {},
  panel_side = 'right',
  panel_width = 56,
  hints = true,
}

M.options = DEFAULTS
M.is_set = false
---@type string[]
M.problems = {}

---@param name string
---@param value any
---@return string?
local function problem_with(name, value)
  if DEFAULTS[name] == nil then
    return ('There is no option "%s".'):format(name)
  elseif type(value) ~= type(DEFAULTS[name]) then
    return ('The option "%s" must be a %s.'):format(name, type(DEFAULTS[name]))
  elseif name == 'cmd' and type(value[1]) ~= 'string' then
    return 'The option "cmd" must list a program and its arguments.'
  elseif name == 'panel_side' and value ~= 'left' and value ~= 'right' then
    return 'The option "panel_side" must be "left" or "right".'
  end
end

--- An option that is wrong keeps its default.
---@param given lsp_agent.Options
function M.set(given)
  M.options, M.problems, M.is_set = setmetatable({}, { __index = DEFAULTS }), {}, true
  for name, value in pairs(given) do
    local problem = problem_with(name, value)
    if problem then
      table.insert(M.problems, problem)
    else
      M.options[name] = value
    end
  end
  if #M.problems > 0 then
    require('lsp-agent.text').notify(table.concat(M.problems, ' '), 'warning')
  end
end

return M
