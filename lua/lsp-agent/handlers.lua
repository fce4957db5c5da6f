--- What happens on each message from the server, and when the server comes and goes.
local api = vim.api
local diagnostics = require('lsp-agent.diagnostics')
local edits = require('lsp-agent.edits')
local highlights = require('lsp-agent.highlights')
local list = require('lsp-agent.review.list')
local panel = require('lsp-agent.panel')
local preview = require('lsp-agent.review.preview')
local recovery = require('lsp-agent.recovery')
local state = require('lsp-agent.state')
local status = require('lsp-agent.status')
local text = require('lsp-agent.text')

local M = {}

local MESSAGE_TONES = { 'error', 'warning' }

local started_in ---@type integer? The code buffer in which the user began the shown session's work.

---@return integer?
local function code_buffer()
  local window = require('lsp-agent.buffers').code_window()
  return window and api.nvim_win_get_buf(window)
end

--- The panel would narrow the window of a user who types, or who has gone on to another file.
---@param session string?
---@return boolean
local function waits_for(session)
  local is_typing = vim.bo.buftype == '' and api.nvim_get_mode().mode ~= 'n'
  return not is_typing and (not session or (session == state.panel.session and code_buffer() == started_in))
end

---@param update lsp_agent.Panel
local function on_panel(update)
  local kept = vim.list_slice(state.panel.items, 1, update.keep)
  if update.append ~= '' then
    kept[#kept] = vim.tbl_extend('force', kept[#kept], { text = kept[#kept].text .. update.append })
  end
  update.items = vim.list_extend(kept, update.items)
  if update.session ~= state.panel.session or (update.seconds and not state.began) then
    started_in = code_buffer()
  end
  state.began = update.seconds and vim.uv.now() / 1000 - update.seconds
  for place, turn in ipairs(update.turns) do
    local had = state.panel.turns[place]
    turn.requests = vim.list_extend(vim.list_slice(had and had.requests or {}, 1, turn.keep), turn.requests)
  end
  if update.session ~= state.panel.session then
    require('lsp-agent.memory').kept.session = update.session
    require('lsp-agent.panel.input').replaces_turn = nil
  end
  state.panel = update
  recovery.on_panel()
  panel.draw()
end

---@param review lsp_agent.Review
local function on_review(review)
  state.reviews[review.session] = #review.files > 0 and review or nil
  preview.draw()
  list.draw()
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
    if waits_for(latest.session) then
      panel.show_chat()
    end
  end
  panel.draw()
end

--- It never moves the cursor: the user may be typing.
---@param ended lsp_agent.Ended
local function on_ended(ended)
  local has_steps = ended.session and ended.session == state.panel.session and #state.panel.steps > 0
  if ended.offersUndo then
    text.notify(ended.message .. ' :LspAgent undo takes back the rest.', ended.tone)
  elseif (ended.show == 'panel' or has_steps) and waits_for(ended.session) then
    panel.open()
  elseif ended.show == 'panel' or has_steps then
    text.notify('See :LspAgent panel. ' .. ended.message)
  elseif #ended.keyVariables > 0 then
    text.notify(ended.message .. ' Or run :LspAgent key.', ended.tone)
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
  on({ 'DiagnosticChanged', 'LspAttach', 'LspDetach' }, diagnostics.changed)
  on('BufFilePre', require('lsp-agent.client').detach)
  on({ 'BufReadPost', 'BufWinEnter', 'WinResized' }, vim.schedule_wrap(preview.draw))

  highlights.define()
  diagnostics.send_all()
  require('lsp-agent.sessions').resume()
end

--- A new server sends the pending reviews again.
function M.on_gone()
  state.reviews, state.questions, state.panel.activity = {}, {}, nil
  state.began = nil
  require('lsp-agent.review.decisions').forget()
  recovery.forget()
  status.update({ phase = 'idle', activity = '', figures = '' })
  preview.draw()
  list.draw()
  panel.draw()
end

return M
