--- What the user can do with pending hunks.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local pending_hunks = require('lsp-agent.review.pending')
local preview = require('lsp-agent.review.preview')
local text = require('lsp-agent.text')

local M = {}

local NOTHING = 'There is nothing to review.'

---@return lsp_agent.Pending[] hunks Those of the code window's buffer, from the top.
---@return integer line The cursor's.
local function in_this_file()
  local window = buffers.code_window()
  if not window then
    return {}, 0
  end
  local here = vim.tbl_filter(function(pending)
    return pending_hunks.buffer_of(pending) == api.nvim_win_get_buf(window)
  end, pending_hunks.all())
  table.sort(here, function(a, b)
    return preview.lines_of(a) < preview.lines_of(b)
  end)
  return here, api.nvim_win_get_cursor(window)[1]
end

--- With no scope: the hunks on these lines, or the one at the cursor, or the file's only one.
--- It tells the user when there is none.
---@param scope string
---@param lines? [integer, integer]
---@return lsp_agent.Pending[]
local function chosen(scope, lines)
  local all, found, cursor = pending_hunks.all(), in_this_file()
  if scope == 'all' then
    found = all
  elseif scope ~= 'file' and (lines or #found > 1) then
    found = vim.tbl_filter(function(pending)
      local first, last = preview.lines_of(pending)
      return first <= (lines and lines[2] or cursor) and last >= (lines and lines[1] or cursor)
    end, found)
    found = lines and found or { found[#found] }
  end
  if #found == 0 then
    text.notify(#all == 0 and NOTHING or 'There is no hunk here. Go to one with :LspAgent next.')
  end
  return found
end

---@param verb 'accept'|'reject'
---@param scope string
---@param lines? [integer, integer]
function M.decide(verb, scope, lines)
  require('lsp-agent.review.decisions').decide(verb, chosen(scope, lines))
end

function M.edit()
  local pending = chosen('hunk')[1]
  if pending then
    require('lsp-agent.review.proposal').edit(pending)
  end
end

--- Those of the edit in this file, or else of the latest.
function M.run_tests()
  local pending = in_this_file()[1]
  client.request('lspAgent/runTests', { session = pending and pending.review.session })
end

---@param scope string Empty for the latest accept, "turn" for all of its turn, or a turn's number.
function M.undo(scope)
  local turn = tonumber(scope:match('^%d+$'))
  if turn or scope == '' or scope == 'turn' then
    client.request('lspAgent/undo', { turn = turn, wholeTurn = scope == 'turn', uri = buffers.place().uri })
  else
    text.notify('"undo" takes "turn", or the number of a turn.', 'warning')
  end
end

---@param pending lsp_agent.Pending
function M.reveal(pending)
  buffers.visit(pending_hunks.load(pending))
  preview.draw()
  vim.fn.cursor((preview.lines_of(pending)), 1)
  vim.cmd('normal! ^zvzz')
  preview.draw() -- again, since scrolling hides what stands above the first line
end

--- Goes through this file, then on to the others, and wraps around.
---@param step 1|-1
function M.jump(step)
  local all, here, cursor = pending_hunks.all(), in_this_file()
  if #all == 0 then
    text.notify(NOTHING)
    return
  end
  local ahead = step == 1 and vim.iter(here) or vim.iter(vim.list_slice(here)):rev()
  local target = ahead:find(function(pending)
    local first, last = preview.lines_of(pending)
    return (step == 1 and first > cursor) or (step == -1 and last < cursor)
  end)
  local edge, index = here[step == 1 and #here or 1], step == 1 and 0 or 1
  for position, pending in ipairs(all) do
    index = edge and pending.key == edge.key and position or index
  end
  M.reveal(target or all[(index + step - 1) % #all + 1])
end

---@param words string
function M.comment(words)
  local pending, tasks = chosen('hunk')[1], require('lsp-agent.tasks')
  if pending then
    tasks.with_words(words, 'Comment on this hunk: ', function(comment)
      tasks.send({ text = comment, session = pending.review.session, hunk = pending.hunk.id })
    end)
  end
end

--- Has the model test the lines of these hunks that no test runs.
---@param scope string
---@param lines? [integer, integer]
function M.add_test(scope, lines)
  local found = chosen(scope, lines)
  local session = found[1] and found[1].review.session
  local hunks = {}
  for _, pending in ipairs(found) do
    if pending.review.session == session then
      table.insert(hunks, pending.hunk.id)
    end
  end
  if session then
    client.request('lspAgent/addTest', { session = session, hunks = hunks })
  end
end

--- The whole file, without and with the draft, side by side in a tab page.
function M.diff()
  local pending = in_this_file()[1] or pending_hunks.all()[1]
  if not pending then
    text.notify(NOTHING)
    return
  end
  local path = pending.file.path
  local params = { session = pending.review.session, path = path, action = pending.file.action }
  client.request('lspAgent/preview', params, function(texts)
    for _, side in ipairs({ { 'before', 'tab' }, { 'after', 'rightbelow vertical' } }) do
      local buffer = buffers.viewer(side[1] .. '/' .. path, texts[side[1]])
      vim.cmd(('%s sbuffer %d'):format(side[2], buffer))
      vim.bo[buffer].filetype = vim.filetype.match({ filename = path }) or ''
      vim.cmd.diffthis()
    end
  end)
end

return M
