--- The Python interpreter that is selected in the editor.
local config = require('lsp-agent.config')

local M = {}

local VARIABLES = { 'VIRTUAL_ENV', 'CONDA_PREFIX' }

---@type table<string, string?> What the server has inherited, and so knows by itself.
local inherited = {}

--- Call when the server starts.
function M.note_environment()
  for _, name in ipairs(VARIABLES) do
    inherited[name] = vim.env[name]
  end
end

---@return string?
local function of_pyright()
  for _, client in ipairs(vim.lsp.get_clients()) do
    local path = vim.tbl_get(client.settings, 'python', 'pythonPath')
      or vim.tbl_get(client.config, 'settings', 'python', 'pythonPath')
    if (client.name == 'pyright' or client.name == 'basedpyright') and type(path) == 'string' then
      return path
    end
  end
end

--- As plugins that select a virtual environment set it.
---@return string?
local function newly_activated()
  for _, name in ipairs(VARIABLES) do
    local value = vim.env[name]
    if value and value ~= '' and value ~= inherited[name] then
      return value
    end
  end
end

--- An interpreter, or the folder of its environment.
---@return string?
function M.selected()
  return config.options.settings.python or of_pyright() or newly_activated()
end

return M
