--- Takes the steps that lead past a failure, such as setting the key and retrying.
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local sessions = require('lsp-agent.sessions')
local state = require('lsp-agent.state')
local tasks = require('lsp-agent.tasks')

local M = {}

local USUAL_VARIABLES = { 'ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'OPENROUTER_API_KEY' }

local stopping ---@type { session: string?, go_on: fun() }?

--- The key lasts until Neovim exits.
---@param variables string[] Any one of them.
---@param on_set? fun()
function M.set_key(variables, on_set)
  ---@param variable string?
  local function ask(variable)
    local key = variable and vim.trim(vim.fn.inputsecret(variable .. ': ')) or ''
    if variable and key ~= '' then
      client.keys[variable] = key
      client.restart()
      -- A new server must first hear of the chosen model, which it does as it becomes ready.
      client.when_ready(vim.schedule_wrap(function()
        sessions.choose({}, on_set)
      end))
    end
  end
  if #variables == 1 then
    ask(variables[1])
  else
    vim.ui.select(#variables > 0 and variables or USUAL_VARIABLES, { prompt = 'Which key?' }, ask)
  end
end

--- A message that reached a task which is still stopping would only steer it.
---@param session string?
---@param go_on fun()
local function stop(session, go_on)
  stopping = { session = session, go_on = go_on }
  client.request('lspAgent/cancel', { session = session }, nil, M.forget)
end

function M.on_panel()
  local waiting = stopping
  if waiting and waiting.session == state.panel.session and not state.panel.activity then
    stopping = nil
    waiting.go_on()
  end
end

function M.forget()
  stopping = nil
end

--- The user chooses first, so that dismissing the prompt changes nothing.
---@param step lsp_agent.Step
function M.take(step)
  local session = state.panel.session
  local function send()
    tasks.send({ session = session, text = step.message, uri = buffers.place().uri })
  end
  local function retry()
    if state.panel.session ~= session then
      return
    elseif state.panel.activity then
      stop(session, send)
    elseif #state.panel.steps > 0 then -- or else the model has answered while another was being chosen
      send()
    end
  end
  if step.action == 'set_key' then
    M.set_key(step.keyVariables, send)
  elseif step.action == 'choose_model' then
    sessions.set('model', '', retry)
  else
    retry()
  end
end

return M
