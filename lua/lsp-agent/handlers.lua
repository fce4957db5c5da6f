--- What happens on each message from the server, and when the server comes and goes.
local api = vim.api
local diagnostics = require('lsp-agent.diagnostics')
local edits = require('lsp-agent.edits')
local highlights = require('lsp-agent.highlights')
local panel = require('lsp-agent.panel')
local preview = require('lsp-agent.review.preview')
local state = require('lsp-agent.state')
local status = require('lsp-agent.status')
local text = require('lsp-agent.text')

local M = {}

local MESSAGE_TONES = { 'error', 'warning' }

---@param update lsp_agent.Panel
local function on_panel(update)
  update.items = vim.list_extend(vim.list_slice(state.panel.items, 1, update.keep), update.items)
  for place, turn in ipairs(update.turns) do
    local had = state.panel.turns[place]
    turn.requests = vim.list_extend(vim.list_slice(had and had.requests or {}, 1, turn.keep), turn.requests)
  end
  state.panel = update
  panel.draw()
end

---@param review lsp_agent.Review
local function on_review(review)
  state.reviews[review.session] = #review.files > 0 and review or nil
  preview.draw()
  panel.draw()
end

--- The cursor stays where it is, so that nothing typed can answer.
---@param update { questions: lsp_agent.Question[] }
local function on_questions(update)
  local known = vim.tbl_map(function(question)
    return question.id
  end, state.questions)
  state.questions = update.questions
  local latest = update.questions[#update.questions]
  if latest and not vim.list_contains(known, latest.id) then
    text.notify('The agent needs you. Go to its question with :LspAgent answer.')
    panel.show_chat()
  else
    panel.draw()
  end
end

--- It never moves the cursor: the user may be typing.
---@param ended lsp_agent.Ended
local function on_ended(ended)
  if ended.show == 'panel' then
    panel.open()
  elseif #ended.keyVariables > 0 then
    text.notify(ended.message .. ' After setting a key, start Neovim again.', ended.tone)
  elseif ended.show == 'review' then
    local way_there = preview.is_in_sight() and '' or 'Review with :LspAgent next. '
    text.notify(way_there .. ended.message)
  else
    text.notify(ended.message, ended.tone)
  end
end

---@type table<string, fun(params: any)>
M.notifications = {
  ['lspAgent/status'] = status.update,
  ['lspAgent/panel'] = on_panel,
  ['lspAgent/review'] = on_review,
  ['lspAgent/questions'] = on_questions,
  ['lspAgent/ended'] = on_ended,
  ['lspAgent/save'] = edits.save,
  ['window/showMessage'] = function(params)
    text.notify(params.message, MESSAGE_TONES[params.type])
  end,
}

function M.on_ready()
  local group = api.nvim_create_augroup('lsp-agent.server', {})
  ---@param events string|string[]
  ---@param handle fun(buffer: integer)
  local function on(events, handle)
    api.nvim_create_autocmd(events, {
      group = group,
      callback = function(event)
        handle(event.buf)
      end,
    })
  end
  on('DiagnosticChanged', diagnostics.changed)
  on('BufFilePre', require('lsp-agent.client').detach)
  on('BufReadPost', vim.schedule_wrap(preview.draw))

  highlights.define()
  diagnostics.send_all()
  require('lsp-agent.sessions').resume()
end

--- A new server sends the pending reviews again.
function M.on_gone()
  state.reviews, state.questions, state.panel.activity = {}, {}, nil
  status.update({ phase = 'idle', activity = '', figures = '' })
  preview.draw()
  panel.draw()
end

return M
