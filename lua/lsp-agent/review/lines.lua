--- The virtual lines of a preview.
local config = require('lsp-agent.config')
local highlights = require('lsp-agent.highlights')
local text = require('lsp-agent.text')

local M = {}

---@alias lsp_agent.Chunk [string, string|string[]]

M.UNTESTED = '  ◌ not tested'

local MAX_LABEL_WIDTH = 56 -- the panel has all of it
local MIN_LABEL_WIDTH = 24 -- as much as "verified · tests failed" needs
local MIN_INDENTED_WIDTH = 48 -- with less room after the code's indent, a label starts at the edge
local PADDING = (' '):rep(400) -- carries the background to the edge of any window

---@param line string
---@param marks lsp_agent.Mark[]
---@param spans lsp_agent.Span[] Of this line.
---@param errors lsp_agent.Span[] Of this line.
---@param unmarked integer How many bytes at its start no span covers.
---@return lsp_agent.Chunk[]
local function added_line(line, marks, spans, errors, unmarked)
  local colours, grounds, wrong = {}, {}, {}
  for _, span in ipairs(errors) do
    for byte = span.start + 1, span['end'] do
      wrong[byte] = true
    end
  end
  for _, mark in ipairs(marks) do
    for byte = mark.start + 1, mark.stop do
      colours[byte] = mark.group
    end
  end
  for _, span in ipairs(spans) do
    for byte = math.max(span.start, unmarked) + 1, span['end'] do
      grounds[byte] = 'LspAgentAddedWord'
    end
  end
  local chunks, start = {}, 1
  for byte = 1, #line do
    local is_alike = colours[byte + 1] == colours[byte] and grounds[byte + 1] == grounds[byte]
    if byte == #line or not is_alike or wrong[byte + 1] ~= wrong[byte] then
      local groups = { grounds[byte] or 'LspAgentAdded', colours[byte] }
      vim.list_extend(groups, wrong[byte] and { 'LspAgentProposedError' } or {})
      table.insert(chunks, { text.printable(line:sub(start, byte)), groups })
      start = byte + 1
    end
  end
  table.insert(chunks, { PADDING, 'LspAgentAdded' })
  return chunks
end

---@param chunks lsp_agent.Chunk[]
---@return integer
local function width_of(chunks)
  return vim.fn.strdisplaywidth(table.concat(vim.tbl_map(function(chunk)
    return chunk[1] == PADDING and '' or chunk[1]
  end, chunks)))
end

---@param message string
---@return string
function M.error(message)
  return '  ✗ ' .. text.printable(message)
end

---@param change lsp_agent.Change
---@param marks lsp_agent.Mark[][]
---@param width integer Virtual lines do not wrap, so an error that would be cut off gets its own.
---@return lsp_agent.Chunk[][]
function M.added(change, marks, width)
  local lines = {}
  for index, line in ipairs(change.newLines) do
    -- Where lines are added, indentation pairs up by chance, and marking it is noise.
    local noise = #change.newLines == #change.oldLines and 0 or #line:match('^%s*')
    local spans = vim.tbl_filter(function(span)
      return span.line == index - 1
    end, change.newSpans)
    local errors, message = {}, nil
    for _, found in ipairs(change.errors) do
      if found.span.line == index - 1 then
        table.insert(errors, found.span)
        message = message or found.message
      end
    end
    local chunks = added_line(line, marks[index], spans, errors, noise)
    table.insert(lines, chunks)
    if vim.list_contains(change.untestedLines, index - 1) then
      table.insert(chunks, #chunks, { M.UNTESTED, { 'LspAgentAdded', 'LspAgentWarning' } })
    end
    if message and width_of(chunks) + vim.fn.strdisplaywidth(M.error(message)) <= width then
      table.insert(chunks, #chunks, { M.error(message), { 'LspAgentAdded', 'LspAgentError' } })
    elseif message then
      table.insert(
        lines,
        { { text.shortened(line:match('^%s*') .. M.error(message), width), 'LspAgentError' } }
      )
    end
  end
  return lines
end

--- The user's own key if they have mapped one, and otherwise the command.
---@param verbs string[]
---@return string
local function hint(verbs)
  local keys = {}
  for _, mapping in ipairs(vim.api.nvim_get_keymap('n')) do
    keys[mapping.rhs or ''] = mapping.lhs:gsub(' ', '<Space>')
  end
  local mapped = {}
  for _, verb in ipairs(verbs) do
    local key = keys[('<Plug>(lsp-agent-%s)'):format(verb)]
    if not key then
      return ':LspAgent ' .. table.concat(verbs, ' | ')
    end
    table.insert(mapped, key .. ' ' .. verb)
  end
  return table.concat(mapped, '  ')
end

--- The verdict, which hunk this is, and how to decide it.
---@param pending lsp_agent.Pending
---@param position string Such as "1/3".
---@param width integer
---@return lsp_agent.Chunk[][] lines One, or two where the hint does not fit after the rest.
function M.label(pending, position, width)
  local review, is_conflict = pending.review, pending.hunk.conflict
  local indent = pending.file.action == 'edit' and (pending.hunk.newLines[1] or ''):match('^%s*') or ''
  indent = width - vim.fn.strdisplaywidth(indent) >= MIN_INDENTED_WIDTH and indent or ''
  local sign, group = highlights.look(review.standing, review.tone)
  local words = review.label
  if is_conflict then
    sign, group, words = '!', 'LspAgentWarning', 'conflict: these lines have changed'
  end
  local verdict = { text.printable(indent) .. sign .. ' ', group }
  local chunks = { verdict }
  if pending.file.action ~= 'edit' then
    table.insert(chunks, 1, { text.printable(pending.file.title) .. '  ', 'LspAgentHeading' })
  end
  local is_untested = #pending.hunk.untestedLines > 0
  if pending.hunk.tested ~= '' then
    table.insert(
      chunks,
      { ' · ' .. pending.hunk.tested, is_untested and 'LspAgentWarning' or 'LspAgentGood' }
    )
  end
  table.insert(chunks, { '  ' .. position, 'LspAgentMuted' })
  local room = math.max(math.min(width - width_of(chunks), MAX_LABEL_WIDTH), MIN_LABEL_WIDTH)
  verdict[1] = verdict[1] .. text.shortened(words, room)
  if not config.options.hints then
    return { chunks }
  end
  local verbs = is_conflict and { 'reject' } or { 'accept', 'reject' }
  vim.list_extend(verbs, is_untested and { 'add-test' } or {})
  vim.list_extend(verbs, review.canRunTests and { 'run-tests' } or {})
  local keys = { '  ' .. hint(verbs), 'LspAgentMuted' }
  if width_of(chunks) + width_of({ keys }) <= width then
    return { vim.list_extend(chunks, { keys }) }
  end
  return { chunks, { { text.shortened(indent .. keys[1], width), 'LspAgentMuted' } } }
end

return M
