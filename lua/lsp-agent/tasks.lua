--- Starting, following up and stopping the agent's work.
local attachments = require('lsp-agent.attachments')
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

--- Asks for the words, unless the user has typed them after the command.
---@param words string
---@param prompt string
---@param use fun(words: string)
function M.with_words(words, prompt, use)
  if words ~= '' then
    use(words)
    return
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and vim.trim(typed) ~= '' then
      use(typed)
    end
  end)
end

---@param message lsp_agent.Send
---@param on_sent? fun() Not called if it is refused, so that what was typed can be kept.
function M.send(message, on_sent)
  message.attachments = attachments.all()
  client.request('lspAgent/send', message, function(sent)
    if not sent.warning then
      for _, attached in ipairs(message.attachments) do
        attachments.remove(attached.name)
      end
      if on_sent then
        on_sent()
      end
      return
    end
    vim.ui.select({ 'Send it anyway', 'Do not send it' }, { prompt = sent.warning }, function(_, choice)
      if choice == 1 then
        message.confirmed = true
        M.send(message, on_sent)
      end
    end)
  end)
end

--- Begins a new session about the cursor or these lines.
---@param intent string
---@param words string
---@param lines? [integer, integer]
function M.begin(intent, words, lines)
  local place = buffers.place(lines)
  ---@param instruction string
  local function send(instruction)
    M.send({ intent = intent, text = instruction, uri = place.uri, range = place.range })
  end
  if intent == 'edit' or intent == 'plan' then
    M.with_words(words, intent == 'edit' and 'Edit: ' or 'Plan: ', send)
  else
    send(words)
  end
end

---@param command string
---@param argument table
local function execute(command, argument)
  local arguments = { next(argument) and argument or vim.empty_dict() }
  client.request('workspace/executeCommand', { command = command, arguments = arguments })
end

---@param scope string
---@param lines? [integer, integer]
function M.fix(scope, lines)
  local place = buffers.place(lines)
  if scope == 'project' then
    execute('lspAgent.fix', { uri = place.uri or vim.uri_from_fname(vim.fn.getcwd()), package = true })
  elseif place.uri then
    execute('lspAgent.fix', { uri = place.uri, range = scope ~= 'file' and place.range or nil })
  else
    text.notify('This buffer is not a file. Save it first, or run :LspAgent fix project.', 'warning')
  end
end

function M.init()
  execute('lspAgent.init', { uri = buffers.place().uri })
end

function M.cancel()
  client.request('lspAgent/cancel', {})
end

function M.continue()
  if state.panel.canContinue then
    M.send({ session = state.panel.session })
  elseif state.status.phase == 'checking' then
    text.notify('The draft is still being checked. Try again when that has ended.')
  else
    text.notify('There is nothing to continue.')
  end
end

return M
