--- The hunks that wait for a decision, and the buffers that show them.
local api = vim.api
local buffers = require('lsp-agent.buffers')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

---@class lsp_agent.Pending
---@field key string Unique over all sessions.
---@field review lsp_agent.Review
---@field file lsp_agent.File
---@field hunk lsp_agent.Hunk

local stand_ins = {} ---@type table<string, integer> For files that do not exist yet, by `file_key`.

---@param pending lsp_agent.Pending
---@return string
local function file_key(pending)
  return pending.review.session .. pending.file.title
end

--- By session, file and line.
---@return lsp_agent.Pending[]
function M.all()
  local found = {}
  for session, review in vim.spairs(state.reviews) do
    for _, file in ipairs(review.files) do
      for _, hunk in ipairs(file.hunks) do
        table.insert(found, { key = session .. hunk.id, review = review, file = file, hunk = hunk })
      end
    end
  end
  return found
end

---@param pending lsp_agent.Pending
---@return integer?
function M.buffer_of(pending)
  if pending.file.action ~= 'create' then
    return buffers.loaded(pending.file.uri)
  end
  local buffer = stand_ins[file_key(pending)]
  return buffer and api.nvim_buf_is_loaded(buffer) and buffer or nil
end

---@param buffer integer
---@param pending lsp_agent.Pending
local function fill(buffer, pending)
  buffers.fill(buffer, 0, vim.tbl_map(text.printable, pending.hunk.newLines))
  vim.b[buffer].lsp_agent_hunk = pending.hunk.id
end

--- A new file is shown in a scratch buffer, so that nothing can write it before it is accepted.
---@param pending lsp_agent.Pending
---@return integer
function M.load(pending)
  local buffer = M.buffer_of(pending)
  if buffer then
    return buffer
  elseif pending.file.action == 'create' then
    buffer = buffers.scratch('new/' .. pending.file.path)
    fill(buffer, pending)
    vim.b[buffer].lsp_agent_new_file = pending.file.uri
    vim.bo[buffer].filetype = vim.filetype.match({ filename = pending.file.path }) or ''
    stand_ins[file_key(pending)] = buffer
  else
    buffer = vim.uri_to_bufnr(pending.file.uri)
    vim.fn.bufload(buffer)
    vim.bo[buffer].buflisted = true
  end
  return buffer
end

--- Their windows go to the real file if it was accepted, and back if not.
function M.drop_decided_stand_ins()
  local decided = vim.deepcopy(stand_ins)
  for _, pending in ipairs(M.all()) do
    decided[file_key(pending)] = nil
    local buffer = pending.file.action == 'create' and M.buffer_of(pending)
    if buffer and vim.b[buffer].lsp_agent_hunk ~= pending.hunk.id then
      fill(buffer, pending) -- the user has edited the proposal
    end
  end
  for key, buffer in pairs(decided) do
    stand_ins[key] = nil
    if api.nvim_buf_is_loaded(buffer) then
      local real = buffers.loaded(vim.b[buffer].lsp_agent_new_file)
      for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
        api.nvim_win_call(window, function()
          local previous = vim.fn.buflisted(vim.fn.bufnr('#')) == 1 and vim.fn.bufnr('#') or nil
          api.nvim_win_set_buf(window, real or previous or api.nvim_create_buf(true, false))
        end)
      end
      api.nvim_buf_delete(buffer, { force = true })
    end
  end
end

return M
