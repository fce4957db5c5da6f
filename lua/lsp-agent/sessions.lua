--- Which session the panel shows, and which model it talks to.
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local memory = require('lsp-agent.memory')
local models = require('lsp-agent.models')
local panel = require('lsp-agent.panel')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local has_reopened = false

--- With nothing to choose, it only looks.
---@param choice { model?: string, effort?: string }
---@param on_choices? fun(choices: lsp_agent.Choices)
function M.choose(choice, on_choices)
  client.request(
    'lspAgent/choose',
    vim.tbl_extend('keep', choice, { uri = buffers.place().uri }),
    function(choices)
      state.choices = choices
      memory.kept.chosen = next(choice) and vim.tbl_extend('force', memory.kept.chosen or {}, choice)
        or memory.kept.chosen
      panel.draw()
      if on_choices then
        on_choices(choices)
      end
    end
  )
end

--- Tells a new server what its predecessor knew.
function M.resume()
  if memory.kept.chosen or state.choices then -- with other keys, it may use another model
    M.choose(memory.kept.chosen or {})
  end
  if state.panel.session then
    client.request('lspAgent/open', { session = state.panel.session, uri = buffers.place().uri })
  end
end

--- When the panel is first opened by hand, it shows the session that it showed last time.
function M.reopen_last()
  local last = not (has_reopened or state.panel.session) and memory.kept.session
  has_reopened = true
  if last then
    client.when_ready(function(server)
      ---@diagnostic disable-next-line: param-type-mismatch
      server:request('lspAgent/open', { session = last, uri = buffers.place().uri }, function() end) -- it may be gone
    end)
  end
end

---@param on_open? fun()
function M.new(on_open)
  has_reopened = true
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
---@param on_set? fun()
function M.set(what, value, on_set)
  ---@param picked string?
  local function use(picked)
    if picked then
      M.choose({ [what] = picked }, function(choices)
        text.notify(
          choices.problem or ('The %s is %s.'):format(what, choices[what]),
          choices.problem and 'warning'
        )
        if on_set and not choices.problem then
          on_set()
        end
      end)
    end
  end
  models.forget_pending_list()
  if value ~= '' then
    use(value)
    return
  end
  M.choose({}, function(choices)
    if what == 'model' then
      models.pick(choices, use)
    else
      vim.ui.select(choices.efforts, { prompt = ('Choose the effort (now %s)'):format(choices.effort) }, use)
    end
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
