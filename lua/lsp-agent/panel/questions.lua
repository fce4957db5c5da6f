--- Approvals, the trust prompt and the model's questions. A yes counts only once all of it has been seen.
local client = require('lsp-agent.client')
local rows = require('lsp-agent.panel.rows')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local MUTED, ACCENT = 'LspAgentMuted', 'LspAgentAccent'

--- By question: the rows that have yet to be on the screen. Another width makes other rows.
---@type table<string, { width: integer, rows: table<integer, true> }>
local unseen = {}

---@param question lsp_agent.Question
---@param words? string None declines.
local function send(question, words)
  client.request('lspAgent/answer', { question = question.id, text = words })
end

---@param question lsp_agent.Question
---@param index integer
local function choose(question, index)
  local left = unseen[question.id]
  if question.kind == 'question' or index == #question.options or (left and not next(left.rows)) then
    send(question, question.options[index])
  else
    text.notify('Scroll through all of it in the panel first.', 'warning')
  end
end

--- Cut here and not by Neovim, which can show a part of a long line.
---@param line string
---@param width integer
---@return string[]
local function cut(line, width)
  local pieces, used = { '' }, 0
  for _, character in ipairs(vim.fn.split(line, [[\zs]])) do
    local cells = vim.api.nvim_strwidth(character)
    if used + cells > width then
      pieces[#pieces + 1], used = '', 0
    end
    pieces[#pieces], used = pieces[#pieces] .. character, used + cells
  end
  return pieces
end

---@param question lsp_agent.Question
---@param width integer
---@return lsp_agent.Row[]
local function body(question, width)
  local shown = {}
  for index, line in ipairs(text.lines(question.text)) do
    shown[index] =
      rows.of({ { index == 1 and '! ' or '  ', 'LspAgentWarning' }, { line, 'LspAgentHeading' } })
  end
  for _, line in ipairs(question.detail == '' and {} or text.lines(question.detail)) do
    for index, piece in ipairs(cut(line, math.max(width - 4, 2))) do
      table.insert(shown, rows.of({ { index == 1 and '  │ ' or '  ↪ ', MUTED }, { piece } }))
    end
  end
  local left = unseen[question.id]
  local is_new = not left or (left.width ~= width and next(left.rows) ~= nil)
  left = is_new and { width = width, rows = {} } or left
  unseen[question.id] = left
  for index, row in ipairs(shown) do
    left.rows[index], row.question = is_new or left.rows[index], question.id
    row.on_sight = function()
      left.rows[index] = nil
    end
  end
  return shown
end

---@param question lsp_agent.Question
---@param width integer
---@return lsp_agent.Row[]
local function question_rows(question, width)
  local shown = { rows.BLANK }
  if question.session and question.session ~= state.panel.session then
    shown[2] = rows.of({ { '→ ', ACCENT }, { 'From: ' .. question.asker, MUTED } }, function()
      client.request('lspAgent/open', { session = question.session })
    end)
  end
  vim.list_extend(shown, body(question, width))
  for index, option in ipairs(question.options) do
    local row = rows.of({ { ('  %d. '):format(index), ACCENT }, { option } }, function()
      choose(question, index)
    end)
    row.option = question.id .. option
    table.insert(shown, row)
  end
  local ways = #question.options > 0 and { '<CR> on an option' } or {}
  if question.kind == 'question' then
    table.insert(
      ways,
      question.session == state.panel.session and 'i to type an answer' or 'open its session'
    )
  end
  -- The cursor rests on the last row, so that one must do nothing.
  table.insert(shown, rows.of({ { '  ' .. table.concat(ways, ', or '), MUTED } }))
  return shown
end

---@param width integer
---@return lsp_agent.Row[]
function M.rows(width)
  local shown = {}
  unseen = #state.questions > 0 and unseen or {}
  for _, question in ipairs(state.questions) do
    vim.list_extend(shown, question_rows(question, width))
  end
  return shown
end

---@param words string An option's number, or an answer. With none, it goes to the oldest question.
function M.answer(words)
  local question, index = state.questions[1], tonumber(words:match('^%d+$'))
  if not question then
    text.notify('The agent has no question for you.')
  elseif words == '' or #state.questions > 1 then
    require('lsp-agent.panel').go_to(function(row)
      return row.question == question.id
    end)
  elseif index and question.options[index] then
    choose(question, index)
  elseif question.kind == 'question' then
    send(question, words)
  else
    text.notify('Answer with the number of an option.', 'warning')
  end
end

return M
