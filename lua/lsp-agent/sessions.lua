--- Which session the panel shows, and which model it talks to.
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local panel = require('lsp-agent.panel')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local ANOTHER_MODEL = 'Another…'

local chosen = {} ---@type { model?: string, effort?: string } The server forgets these when it stops.

--- With nothing to choose, it only looks.
---@param choice { model?: string, effort?: string }
---@param on_choices? fun(choices: lsp_agent.Choices)
function M.choose(choice, on_choices)
  client.request(
    'lspAgent/choose',
    vim.tbl_extend('keep', choice, { uri = buffers.place().uri }),
    function(choices)
      state.choices, chosen = choices, vim.tbl_extend('force', chosen, choice)
      panel.draw()
      if on_choices then
        on_choices(choices)
      end
    end
  )
end

--- Tells a new server what its predecessor knew.
function M.resume()
  if next(chosen) then
    M.choose(chosen)
  end
  if state.panel.session then
    client.request('lspAgent/open', { session = state.panel.session, uri = buffers.place().uri })
  end
end

---@param on_open? fun()
function M.new(on_open)
  client.request('lspAgent/open', {}, on_open)
end

function M.pick()
  local uri = buffers.place().uri
  client.request('lspAgent/sessions', { uri = uri }, function(past)
    if #past.sessions == 0 then
      text.notify('This project has no sessions yet.')
      return
    end
    vim.ui.select(past.sessions, {
      prompt = 'Sessions',
      format_item = function(each)
        return ('%s  (%s)'):format(text.shortened(each.title, 60), each.detail)
      end,
    }, function(picked)
      if picked then
        client.request('lspAgent/open', { session = picked.session, uri = uri }, panel.open)
      end
    end)
  end)
end

---@param what 'model'|'effort'
---@param value string Empty to pick from a list.
function M.set(what, value)
  ---@param picked string?
  local function use(picked)
    if picked == ANOTHER_MODEL then
      require('lsp-agent.tasks').with_words('', 'Model, as PROVIDER:NAME: ', use)
    elseif picked then
      M.choose({ [what] = picked }, function(choices)
        text.notify(
          choices.problem or ('The %s is %s.'):format(what, choices[what]),
          choices.problem and 'warning'
        )
      end)
    end
  end
  if value ~= '' then
    use(value)
    return
  end
  M.choose({}, function(choices)
    local offered = what == 'effort' and choices.efforts
      or vim.list_extend(vim.list_slice(choices.models), { 'default', ANOTHER_MODEL })
    local prompt = text.printable(('Choose the %s (now %s)'):format(what, choices[what] or 'none'))
    vim.ui.select(offered, { prompt = prompt, format_item = text.printable }, use)
  end)
end

--- Opens exactly what a request held.
---@param number integer
function M.show_request(number)
  client.request('lspAgent/request', { session = state.panel.session, number = number }, function(held)
    vim.cmd('tab sbuffer ' .. buffers.viewer('request/' .. number, held.text))
  end)
end

return M
