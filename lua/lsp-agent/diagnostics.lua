--- Forwards what the editor's other servers and linters report.
local buffers = require('lsp-agent.buffers')

local M = {}

local DEBOUNCE_MS = 200

local timer = assert(vim.uv.new_timer())
local unsent = {} ---@type table<string, integer> Buffers by URI, which outlives a wiped buffer.

---@param found vim.Diagnostic
---@return lsp.Diagnostic
local function to_lsp(found)
  return {
    range = {
      start = { line = math.max(found.lnum, 0), character = math.max(found.col, 0) },
      ['end'] = { line = math.max(found.end_lnum, 0), character = math.max(found.end_col, 0) },
    },
    severity = found.severity --[[@as lsp.DiagnosticSeverity]],
    message = found.message,
    source = found.source,
    code = found.code,
  }
end

--- A linter's server offers no definitions, and one that checks types does.
---@param buffer integer
---@return boolean
local function is_served(buffer)
  return #vim.lsp.get_clients({ bufnr = buffer, method = 'textDocument/definition' }) > 0
end

function M.flush()
  local client = require('lsp-agent.client').get()
  if not client then
    return
  end
  for uri, buffer in pairs(unsent) do
    local found = vim.api.nvim_buf_is_valid(buffer) and vim.diagnostic.get(buffer) or {}
    local params = { uri = uri, diagnostics = vim.tbl_map(to_lsp, found), isServed = is_served(buffer) }
    client:notify('lspAgent/diagnostics', params) ---@diagnostic disable-line: param-type-mismatch
  end
  unsent = {}
end

---@param buffer integer
function M.changed(buffer)
  if buffers.is_file(buffer) then
    unsent[vim.uri_from_bufnr(buffer)] = buffer
    timer:start(DEBOUNCE_MS, 0, vim.schedule_wrap(M.flush))
  end
end

function M.send_all()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if next(vim.diagnostic.count(buffer)) or is_served(buffer) then
      M.changed(buffer)
    end
  end
  M.flush()
end

return M
