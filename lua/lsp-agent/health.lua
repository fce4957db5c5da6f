--- `:checkhealth lsp-agent`
local client = require('lsp-agent.client')
local config = require('lsp-agent.config')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local ANSWER_MS = 15000

local function check_plugin()
  vim.health.start('Plugin')
  if not config.is_set then
    vim.health.warn('setup() has not been called.', "Add require('lsp-agent').setup() to your init.lua.")
  elseif #config.problems == 0 then
    vim.health.ok('The options are valid.')
  end
  for _, problem in ipairs(config.problems) do
    vim.health.warn(problem, 'See :help lsp-agent-options')
  end
end

---@return lsp_agent.Choices?
local function ask_server()
  local choices
  require('lsp-agent.sessions').choose({}, function(answer)
    choices = answer
  end)
  vim.wait(ANSWER_MS, function()
    return choices ~= nil or state.server_problem ~= nil
  end)
  return choices
end

local function check_server()
  vim.health.start('Server')
  local program = config.options.cmd[1]
  if vim.fn.executable(program) == 0 then
    vim.health.error(('"%s" was not found.'):format(program), 'See :help lsp-agent-install')
    return
  end
  local choices, running = ask_server(), client.get()
  if not (choices and running) then
    local log = vim.fs.joinpath(vim.fn.stdpath('log') --[[@as string]], 'lsp.log')
    vim.health.error('The server does not answer.', 'Its output is in ' .. log)
    return
  end
  vim.health.ok(('Version %s is running: %s'):format(running.server_info.version, vim.fn.exepath(program)))
  for _, folder in ipairs(running.workspace_folders or {}) do
    vim.health.info('Working directory: ' .. text.printable(folder.name))
  end

  vim.health.start('Model')
  if choices.problem then
    vim.health.error(text.printable(choices.problem))
  else
    vim.health.ok(text.printable(('%s, with %s effort'):format(choices.model, choices.effort)))
  end
  vim.health.info('`lsp-agent doctor` in a shell lists the checkers and the settings files.')
end

function M.check()
  check_plugin()
  check_server()
end

return M
