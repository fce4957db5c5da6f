--- `:LspAgent` and its completion.
local attachments = require('lsp-agent.attachments')
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local panel = require('lsp-agent.panel')
local questions = require('lsp-agent.panel.questions')
local review = require('lsp-agent.review')
local sessions = require('lsp-agent.sessions')
local state = require('lsp-agent.state')
local tasks = require('lsp-agent.tasks')
local session_commands = require('lsp-agent.session_commands')
local text = require('lsp-agent.text')

local M = {}

---@class lsp_agent.Command
---@field run fun(words: string, lines?: [integer, integer])
---@field choices? string[] The only words that may follow.
---@field suggest? fun(lead: string): string[]

--- Fixes a function's first argument.
---@param run function
---@param first any
---@return function
local function with(run, first)
  return function(...)
    run(first, ...)
  end
end

---@param words string
---@param lines? [integer, integer]
local function ask(words, lines)
  if words ~= '' then
    tasks.begin('ask', words, lines)
  else
    panel.compose(lines and buffers.place(lines))
  end
end

---@param words string
local function reply(words)
  tasks.with_words(words, 'Reply: ', function(typed)
    tasks.send({ text = typed, session = state.panel.session, uri = buffers.place().uri })
  end)
end

local function new()
  sessions.new(function()
    panel.compose()
  end)
end

---@param what 'model'|'effort'
---@return lsp_agent.Command
local function setting(what)
  return {
    run = function(value)
      sessions.set(what, value)
    end,
    suggest = function()
      if not state.choices then
        sessions.choose({})
        vim.wait(1000, function()
          return state.choices ~= nil
        end)
      end
      local suggested = state.choices and state.choices[what .. 's'] or {}
      local listed = vim.tbl_filter(function(model)
        return what == 'model' and not vim.list_contains(suggested, model)
      end, vim.fn.sort(vim.tbl_keys(require('lsp-agent.models').listed)))
      return vim.list_extend(vim.list_slice(suggested), listed)
    end,
  }
end

---@type table<string, lsp_agent.Command>
local COMMANDS = {
  fix = { run = tasks.fix, choices = { 'file', 'project' } },
  ask = { run = ask },
  reply = { run = reply },
  plan = { run = with(tasks.begin, 'plan') },
  edit = { run = with(tasks.begin, 'edit') },
  explain = { run = with(tasks.begin, 'explain') },
  test = { run = with(tasks.begin, 'test') },
  document = { run = with(tasks.begin, 'document') },
  init = { run = tasks.init, choices = {} },
  attach = { run = attachments.add, choices = { 'terminal', 'quickfix', 'nothing' } },
  image = {
    run = attachments.add_image,
    suggest = function(lead)
      return vim.tbl_map(function(path)
        -- Completion spells the home folder out, and only what starts as it was typed is offered.
        return vim.startswith(lead, '~') and vim.fn.fnamemodify(path, ':~') or path
      end, vim.fn.getcompletion(lead, 'file'))
    end,
  },
  detach = {
    run = attachments.remove,
    suggest = function()
      return vim.list_extend(
        { 'selection', 'turn' },
        vim.tbl_map(function(each)
          return each.name
        end, attachments.waiting)
      )
    end,
  },
  cancel = { run = tasks.cancel, choices = {} },
  continue = { run = tasks.continue, choices = {} },
  answer = { run = questions.answer },
  approve = { run = with(session_commands.type, 'approve') },
  ['reject-plan'] = { run = with(session_commands.type, 'reject'), choices = {} },
  ['edit-plan'] = { run = session_commands.edit_plan, choices = {} },
  check = { run = with(session_commands.type, 'check-changes') },
  ['fix-changes'] = { run = with(session_commands.type, 'fix-changes') },
  commit = { run = with(session_commands.type, 'commit-edit') },
  report = { run = with(session_commands.type, 'pr-text'), choices = {} },
  compact = { run = with(session_commands.type, 'compact') },
  rewind = { run = session_commands.rewind },
  retry = { run = with(session_commands.type, 'retry') },

  accept = { run = with(review.decide, 'accept'), choices = { 'hunk', 'file', 'all' } },
  reject = { run = with(review.decide, 'reject'), choices = { 'hunk', 'file', 'all' } },
  undo = {
    run = review.undo,
    suggest = function()
      return { 'turn' }
    end,
  },
  next = { run = with(review.jump, 1), choices = {} },
  prev = { run = with(review.jump, -1), choices = {} },
  comment = { run = review.comment },
  ['add-test'] = { run = review.add_test, choices = { 'hunk', 'file', 'all' } },
  ['edit-proposal'] = { run = review.edit, choices = {} },
  ['run-tests'] = { run = review.run_tests, choices = {} },
  changes = { run = require('lsp-agent.review.list').open, choices = {} },
  diff = { run = review.diff, choices = {} },

  panel = { run = panel.toggle, choices = { 'chat', 'context' } },
  new = { run = new, choices = {} },
  sessions = { run = sessions.pick, choices = {} },
  rename = { run = session_commands.rename },
  delete = { run = session_commands.delete, choices = {} },
  key = {
    run = function(variable)
      require('lsp-agent.recovery').set_key(variable ~= '' and { variable } or {})
    end,
  },
  model = setting('model'),
  effort = setting('effort'),
  restart = { run = client.restart, choices = {} },
}

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  if not require('lsp-agent.config').is_set then
    require('lsp-agent').setup()
  end
  local name, words = vim.trim(call.args):match('^(%S*)%s*(.*)$')
  local command = COMMANDS[name == '' and 'panel' or name]
  if not command then
    text.notify(('There is no command "%s". See :help :LspAgent.'):format(name), 'warning')
  elseif command.choices and words ~= '' and not vim.list_contains(command.choices, words) then
    local allowed = #command.choices > 0 and 'one of: ' .. table.concat(command.choices, ', ')
      or 'no argument'
    text.notify(('"%s" takes %s.'):format(name, allowed), 'warning')
  else
    command.run(words, call.range > 0 and { call.line1, call.line2 } or nil)
  end
end

---@param lead string The word at the cursor.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local before =
    vim.split(line:sub(1, #line - #lead):match('Lsp%a*%s+(.*)') or '', '%s+', { trimempty = true })
  local command = #before == 1 and COMMANDS[before[1]] or {}
  local offered = #before == 0 and vim.fn.sort(vim.tbl_keys(COMMANDS))
    or command.choices
    or command.suggest and command.suggest(lead)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, offered or {})
end

return M
