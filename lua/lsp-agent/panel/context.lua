--- The panel's second page: what each request held, and what it cost.
local highlights = require('lsp-agent.highlights')
local rows = require('lsp-agent.panel.rows')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local MUTED, HEADING = 'LspAgentMuted', 'LspAgentHeading'
local HEIGHTS = { '▁', '▂', '▃', '▄', '▅', '▆', '▇' }
local INDENT = '    ' -- of what stands under a request, within its turn
local KINDS = { agents_md = '', skill = '/' }

---@param number integer
---@return string
local function grouped(number)
  return (('%d'):format(number):reverse():gsub('(%d%d%d)', '%1,'):reverse():gsub('^,', ''))
end

--- Wraps at commas, where Neovim would break a price at its point.
---@param figures string
---@param width integer
---@param indent string
---@param group? string
---@return lsp_agent.Row[]
local function totals(figures, width, indent, group)
  local lines = {}
  for part in vim.gsplit(figures, ', ', { plain = true }) do
    local joined = lines[#lines] and lines[#lines] .. ', ' .. part
    if joined and #joined <= width then
      lines[#lines] = joined
    else
      table.insert(lines, part)
    end
  end
  return rows.plain(table.concat(lines, ',\n'), indent, group)
end

--- A column for each request, the latest that fit.
---@param name string
---@param values number[]
---@param width integer
---@param format fun(value: number): string
---@return lsp_agent.Row
local function chart(name, values, width, format)
  values = vim.list_slice(values, math.max(#values - math.max(width - 22, 1) + 1, 1))
  local most = math.max(unpack(values))
  local columns = vim.tbl_map(function(value)
    return HEIGHTS[most > 0 and math.max(math.ceil(value / most * #HEIGHTS), 1) or 1]
  end, values)
  return rows.of({
    { ('%-8s'):format(name), MUTED },
    { table.concat(columns), 'LspAgentAccent' },
    { ' max ' .. format(most), MUTED },
  })
end

---@param requests lsp_agent.Request[]
---@param width integer
---@return lsp_agent.Row[]
local function charts(requests, width)
  local sizes, costs, is_priced = {}, {}, false
  for index, request in ipairs(requests) do
    sizes[index], costs[index], is_priced = request.input, request.cost or 0, is_priced or request.cost ~= nil
  end
  local cost = is_priced
    and chart('Cost', costs, width, function(dollars)
      return ('$%.4f'):format(dollars)
    end)
  return { chart('Context', sizes, width, grouped), cost or nil }
end

--- Each cell goes to the segment that is owed the most, so that a tiny one never colours a cell.
---@param request lsp_agent.Request
---@param cells integer
---@return integer[] counts One for each segment.
local function shared_out(request, cells)
  local counts, owed = {}, {}
  for index, segment in ipairs(request.segments) do
    counts[index], owed[index] = 0, segment.tokens / math.max(request.input, 1) * cells
  end
  for _ = 1, #owed > 0 and cells or 0 do
    local most = 1
    for index, amount in ipairs(owed) do
      most = amount > owed[most] and index or most
    end
    counts[most], owed[most] = counts[most] + 1, owed[most] - 1
  end
  return counts
end

--- The segments, stacked against the window.
---@param request lsp_agent.Request
---@param width integer
---@param indent string
---@return lsp_agent.Row
local function bar(request, width, indent)
  local share = request.input / request.window
  local legend = (' %3s%% of %s'):format(
    share < 0.01 and '<1' or ('%.0f'):format(share * 100),
    grouped(request.window)
  )
  local cells = math.max(width - #legend - #indent, 4)
  local used = math.min(math.ceil(share * cells), cells)
  local chunks, filled = { { indent } }, 0
  for index, count in ipairs(shared_out(request, used)) do
    table.insert(chunks, { ('█'):rep(count), highlights.of_segment(request.segments[index].segment) })
    filled = filled + count
  end
  return rows.of(
    vim.list_extend(chunks, { { ('░'):rep(cells - filled), 'LspAgentTrack' }, { legend, MUTED } })
  )
end

--- The legend has bars of its own, as a small request fills only a cell or two of the window.
---@param request lsp_agent.Request
---@param width integer
---@return lsp_agent.Row[]
local function details(request, width)
  local shown = {}
  for _, segment in ipairs(request.segments) do
    local group = highlights.of_segment(segment.segment)
    local cells = math.ceil(segment.tokens / math.max(request.input, 1) * math.max(width - 28, 0))
    shown[#shown + 1] = rows.of({
      { INDENT .. '■ ', group },
      { ('%-12s %7s '):format(segment.label, grouped(segment.tokens)) },
      { ('━'):rep(cells), group },
    })
  end
  local first_token = request.firstTokenSeconds
    and (' · first token %.1f s'):format(request.firstTokenSeconds)
  return vim.list_extend(shown, {
    rows.of({ { ('%s%s out%s'):format(INDENT, grouped(request.output), first_token or ''), MUTED } }),
    rows.of({ { INDENT .. request.model, MUTED } }),
    rows.of({ { INDENT .. '→ ', 'LspAgentAccent' }, { 'Open what was sent' } }, function()
      require('lsp-agent.sessions').show_request(request.number)
    end),
  })
end

---@param request lsp_agent.Request
---@param width integer
---@param is_open boolean?
---@param toggle fun()
---@return lsp_agent.Row[]
local function request_rows(request, width, is_open, toggle)
  local title = ('  %s #%d '):format(is_open and '▾' or '▸', request.number)
  local shown = { rows.of({ { title, MUTED }, { request.figures } }, toggle), bar(request, width, INDENT) }
  shown[2].action = toggle
  if request.cacheMiss then
    table.insert(shown, rows.of({ { INDENT .. 'Cache miss: ' .. request.cacheMiss, 'LspAgentWarning' } }))
  end
  return vim.list_extend(shown, is_open and details(request, width) or {})
end

--- A turn's bar is the context as the turn left it, which is that of its last request.
---@param turn lsp_agent.Turn
---@param width integer
---@param is_open boolean?
---@param toggle fun()
---@return lsp_agent.Row[]
local function turn_rows(turn, width, is_open, toggle)
  local title = ('%s Turn %d: %s'):format(is_open and '▾' or '▸', turn.number, turn.title)
  local shown = { rows.BLANK, rows.of({ { text.shortened(title, width), HEADING } }, toggle) }
  vim.list_extend(shown, totals(turn.figures, width - 2, '  ', MUTED))
  table.insert(shown, bar(turn.requests[#turn.requests], width, '  '))
  local legend = { { ' ' } }
  for _, segment in ipairs(is_open and {} or turn.requests[#turn.requests].segments) do
    table.insert(legend, { ' ▪', highlights.of_segment(segment.segment) })
    table.insert(legend, { ('%s %s'):format(segment.label, grouped(segment.tokens)), MUTED })
  end
  vim.list_extend(shown, is_open and {} or { rows.of(legend) })
  if turn.cacheMiss and not is_open then
    table.insert(shown, rows.of({ { '  Cache miss: ' .. turn.cacheMiss, 'LspAgentWarning' } }))
  end
  return shown
end

---@param folds lsp_agent.Folds
---@param width integer
---@return lsp_agent.Row[]
function M.rows(folds, width)
  local panel, requests = state.panel, {}
  for _, turn in ipairs(panel.turns) do
    vim.list_extend(requests, turn.requests)
  end
  if #requests == 0 then
    return { rows.of({ { 'Nothing has been sent to a model in this session.', MUTED } }) }
  end
  local shown = { rows.of({ { 'Session', HEADING } }) }
  vim.list_extend(shown, totals(panel.figures, width, ''))
  vim.list_extend(shown, charts(requests, width))
  for index, loaded in ipairs(panel.loaded) do
    local name = (KINDS[loaded.kind] or '') .. loaded.name
    table.insert(shown, rows.of({ { ('%-8s'):format(index == 1 and 'Loaded' or ''), MUTED }, { name } }))
  end
  for _, turn in ipairs(panel.turns) do
    local is_open, toggle = folds('turn ' .. turn.number, turn == panel.turns[#panel.turns])
    vim.list_extend(shown, turn_rows(turn, width, is_open, toggle))
    for _, request in ipairs(is_open and turn.requests or {}) do
      local is_unfolded, unfold = folds('request ' .. request.number, request == requests[#requests])
      vim.list_extend(shown, request_rows(request, width, is_unfolded, unfold))
    end
    for _, sub_agent in ipairs(is_open and turn.subAgents or {}) do
      vim.list_extend(shown, totals('Sub-agent ' .. sub_agent, width - 2, '  ', MUTED))
    end
  end
  return shown
end

return M
