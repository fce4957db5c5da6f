--- Accepting and rejecting hunks, of any number of tasks.
local client = require('lsp-agent.client')
local proposal = require('lsp-agent.review.proposal')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local under_way = {} ---@type table<string, boolean> By key, so that a repeated key does nothing.

--- One task after another, as each accept changes what the next is merged with.
---@param verb 'accept'|'reject'
---@param hunks lsp_agent.Pending[]
local function send(verb, hunks)
  local by_session, seen = vim.defaulttable(), {}
  for _, pending in ipairs(hunks) do
    under_way[pending.key], seen[pending.review.session] = true, pending.review
    table.insert(by_session[pending.review.session], pending.hunk.id)
  end
  local function finish()
    for _, pending in ipairs(hunks) do
      under_way[pending.key] = nil
    end
  end
  ---@param previous? string
  local function send_after(previous)
    local session, ids = next(by_session, previous)
    if not session then
      finish()
      return
    end
    local function go_on()
      send_after(session)
    end
    local now = state.reviews[session]
    local is_worse = verb == 'accept' and now and now.caution and not seen[session].caution
    if now and not is_worse then
      client.request('lspAgent/' .. verb, { session = session, hunks = ids }, go_on, go_on)
    else
      local why = now and now.caution or 'It is no longer under review.'
      text.notify(('Left out "%s". %s'):format(seen[session].title, why), 'warning')
      go_on()
    end
  end
  send_after(nil)
end

---@param verb 'accept'|'reject'
---@param chosen lsp_agent.Pending[]
function M.decide(verb, chosen)
  local hunks, caution = {}, nil
  for _, pending in ipairs(chosen) do
    if verb == 'accept' and proposal.has_unsaved_edit(pending) then
      text.notify(
        ('Your edit of the proposal for %s is not written yet.'):format(pending.file.path),
        'warning'
      )
      return
    end
    caution = caution or pending.review.caution
    vim.list_extend(hunks, under_way[pending.key] and {} or { pending })
  end
  if verb == 'reject' or not caution then
    send(verb, hunks)
    return
  end
  vim.ui.select(
    { 'Do not accept it', 'Accept it anyway' },
    { prompt = text.printable(caution) },
    function(_, choice)
      if choice == 2 then
        send(verb, hunks)
      end
    end
  )
end

--- A server that has gone will not answer.
function M.forget()
  under_way = {}
end

return M
