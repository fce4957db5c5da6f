--- The panel's first page: the conversation, the to-do list, and what waits for the user.
local highlights = require('lsp-agent.highlights')
local pending_hunks = require('lsp-agent.review.pending')
local questions = require('lsp-agent.panel.questions')
local rows = require('lsp-agent.panel.rows')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local MUTED = 'LspAgentMuted'
local TODO_SIGNS =
  { pending = { '○ ', MUTED }, doing = { '◐ ', 'LspAgentAccent' }, done = { '● ', 'LspAgentGood' } }
-- No blank line stands between these.
local STEPS = { reasoning = true, tool = true, check = true, notice = true, sub_agent = true, notes = true }
local ALWAYS_FOLDED = { reasoning = true, sub_agent = true, notes = true }
local FOLDED_IF_LONG = { tool = true, check = true, tests = true }
local DIFF_GROUPS = { ['+'] = 'Added', ['-'] = 'Removed' }
local KEYS = {
  { 'i', 'Write a message' },
  { 'gp', 'Ask for a plan' },
  { '<Tab>', 'Context and cost' },
  { 'gs', 'Past sessions' },
  { 'gn', 'New session' },
  { 'gm', 'Choose the model' },
  { 'ge', 'Choose the effort' },
  { 'g?', 'Help' },
}

---@type table<lsp_agent.Item, { is_open: boolean?, rows: lsp_agent.Row[] }>
local drawn = setmetatable({}, { __mode = 'k' })

---@param item lsp_agent.Item
---@param is_open boolean?
---@param toggle fun()
---@return lsp_agent.Row[]
local function folded(item, is_open, toggle)
  local title = (is_open and '▾ ' or '▸ ') .. item.title
  title = item.running and not vim.endswith(title, '?') and title .. '…' or title
  local shown = { rows.of({ { title, highlights.TONES[item.tone] } }) }
  local listed, is_sub_agent = table.concat(item.lines, '\n'), item.kind == 'sub_agent'
  if is_sub_agent then
    vim.list_extend(shown, rows.plain(vim.trim(listed .. '\n' .. item.figures), '  │ ', MUTED))
  end
  local body = is_sub_agent and item.text or listed .. '\n' .. item.text
  for _, line in ipairs(is_open and text.lines(vim.trim(body)) or {}) do
    table.insert(shown, rows.of({ { '  ' .. line, item.isDiff and DIFF_GROUPS[line:sub(1, 1)] or MUTED } }))
  end
  for _, row in ipairs(shown) do
    row.action = toggle
  end
  return shown
end

---@param item lsp_agent.Item
---@return lsp_agent.Row[]
local function unfolded(item)
  local shown = {}
  if item.title ~= '' then
    shown[1] = rows.of({ { highlights.SIGNS[item.tone] .. ' ' .. item.title, highlights.TONES[item.tone] } })
  end
  local is_user = item.kind == 'user'
  local is_markdown = item.kind == 'answer' or item.kind == 'report'
  vim.list_extend(
    shown,
    is_markdown and rows.markdown(item.text)
      or rows.plain(item.text, is_user and '❯ ' or '  ', 'LspAgentHeading')
  )
  for _, line in ipairs(item.lines) do
    table.insert(shown, rows.of({ { '  ' .. line, MUTED } }))
  end
  return shown
end

---@param item lsp_agent.Item
---@param is_open boolean?
---@param toggle fun()
---@return lsp_agent.Row[]
local function item_rows(item, is_open, toggle)
  if not drawn[item] or drawn[item].is_open ~= is_open then
    local has_more = #item.lines > 0 or item.text ~= ''
    local can_fold = ALWAYS_FOLDED[item.kind] or (has_more and FOLDED_IF_LONG[item.kind])
    drawn[item] = { is_open = is_open, rows = can_fold and folded(item, is_open, toggle) or unfolded(item) }
  end
  return drawn[item].rows
end

---@param title string
---@param action fun()
---@return lsp_agent.Row
local function button(title, action)
  return rows.of({ { '→ ', 'LspAgentAccent' }, { title } }, action)
end

---@return lsp_agent.Row[]
local function welcome()
  local problem = state.server_problem or state.choices and state.choices.problem
  local is_first_run = not state.server_problem and state.choices and not state.choices.model
  local shown = {
    rows.of({ { 'Ask a question, or describe a change. Each edit is checked before you see it.' } }),
    rows.BLANK,
  }
  if is_first_run then
    vim.list_extend(shown, {
      rows.of({ { 'To begin:', 'LspAgentHeading' } }),
      button(
        'Set an API key',
        vim.schedule_wrap(function()
          vim.cmd('LspAgent key')
        end)
      ),
      button('Choose a local model', function()
        vim.cmd('LspAgent model')
      end),
      rows.BLANK,
    })
  elseif problem then
    vim.list_extend(shown, { rows.of({ { '! ' .. problem, 'LspAgentWarning' } }), rows.BLANK })
  end
  for _, key in ipairs(KEYS) do
    table.insert(shown, rows.of({ { ('%-7s'):format(key[1]), 'LspAgentAccent' }, { key[2], MUTED } }))
  end
  return shown
end

---@return lsp_agent.Row[]
local function to_do()
  return vim.tbl_map(function(todo)
    return rows.of({ TODO_SIGNS[todo.status], { todo.text, todo.status == 'done' and MUTED or nil } })
  end, state.panel.todo)
end

---@param folds lsp_agent.Folds
---@return lsp_agent.Row[]
local function to_review(folds)
  local shown, items = {}, state.panel.items
  for _, pending in ipairs(pending_hunks.all()) do
    local file, review = pending.file, pending.review
    if pending.hunk == file.hunks[1] and file.path ~= state.panel.plan then
      local chunks = {
        { '→ ', 'LspAgentAccent' },
        { file.title },
        { '  ' .. text.counted(#file.hunks, 'hunk') .. ' · ', MUTED },
        { review.verdict or review.label, (select(2, highlights.look(review.standing, review.tone))) },
      }
      vim.list_extend(
        chunks,
        review.session ~= state.panel.session and { { ' · from ' .. review.title, MUTED } } or {}
      )
      shown[#shown + 1] = rows.of(chunks, function()
        require('lsp-agent.review').reveal(pending)
      end)
      local is_said = #items > 0 and items[#items].title == review.tests.title
      if file == review.files[#review.files] and not is_said then
        vim.list_extend(shown, item_rows(review.tests, folds('tests ' .. review.session)))
      end
      if file == review.files[#review.files] and review.canRunTests then
        shown[#shown + 1] = button('Run the tests', function()
          require('lsp-agent.client').request('lspAgent/runTests', { session = review.session })
        end)
      end
    end
  end
  return shown
end

---@return lsp_agent.Row[]
local function to_approve()
  local session_commands, plan = require('lsp-agent.session_commands'), state.panel.plan
  return plan
      and {
        rows.of({ { 'The plan waits for your approval.', 'LspAgentHeading' } }),
        rows.of({ { 'gy ', 'LspAgentAccent' }, { 'Approve' } }, function()
          session_commands.type('approve', '')
        end),
        rows.of(
          { { 'go ', 'LspAgentAccent' }, { 'Edit ' }, { vim.fs.basename(plan), MUTED } },
          session_commands.edit_plan
        ),
        rows.of({ { 'gd ', 'LspAgentAccent' }, { 'Reject' } }, function()
          session_commands.type('reject', '')
        end),
      }
    or {}
end

---@return lsp_agent.Row[]
local function next_step()
  local tasks, activity = require('lsp-agent.tasks'), state.panel.activity
  local shown = vim.tbl_map(function(step)
    return button(
      step.title,
      vim.schedule_wrap(function()
        require('lsp-agent.recovery').take(step)
      end)
    )
  end, state.panel.steps)
  if activity then
    local elapsed = state.began and ('%d s  '):format(vim.uv.now() / 1000 - state.began) or ''
    local chunks =
      { { activity .. '…  ' }, { elapsed, MUTED }, { '<C-c> ', 'LspAgentAccent' }, { 'Stop', MUTED } }
    table.insert(shown, 1, rows.of(chunks, tasks.cancel))
  elseif state.panel.canContinue and #shown == 0 then
    shown[1] = rows.of({ { 'gc ', 'LspAgentAccent' }, { 'Continue' } }, tasks.continue)
  end
  return shown
end

local items_by_line = {} ---@type table<integer, lsp_agent.Item>

---@param line integer
---@return lsp_agent.Item?
function M.item_at(line)
  return items_by_line[line]
end

---@param folds lsp_agent.Folds
---@param width integer
---@return lsp_agent.Row[]
function M.rows(folds, width)
  local items = state.panel.items
  local shown = #items == 0 and not state.panel.activity and #state.questions == 0 and welcome() or {}
  items_by_line = {}
  for index, item in ipairs(items) do
    local following = items[index + 1]
    local is_repeated = item.kind == 'check' and following and following.title == item.title -- by the report
    if not is_repeated then
      if index > 1 and not (STEPS[item.kind] and STEPS[items[index - 1].kind]) then
        table.insert(shown, rows.BLANK)
      end
      for _, row in ipairs(item_rows(item, folds('item ' .. index))) do
        table.insert(shown, row)
        items_by_line[#shown] = item
      end
    end
  end
  for _, section in ipairs({ to_do(), to_review(folds), to_approve(), next_step() }) do
    vim.list_extend(shown, #section > 0 and #shown > 0 and { rows.BLANK } or {})
    vim.list_extend(shown, section)
  end
  return vim.list_extend(shown, questions.rows(width))
end

return M
