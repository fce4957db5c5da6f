--- What the server last said. All that is drawn comes from here.
local M = {}

---@type lsp_agent.Status
M.status = { phase = 'idle', activity = '', figures = '' }

---@type lsp_agent.Panel
M.panel = {
  title = 'New session',
  canContinue = false,
  keep = 0,
  items = {},
  todo = {},
  loaded = {},
  turns = {},
  figures = '',
  prompt = '',
  steps = {},
  append = '',
}

---@type number? When the shown session's work began, in seconds of `vim.uv.now`.
M.began = nil

---@type lsp_agent.Question[] The oldest first.
M.questions = {}

---@type table<string, lsp_agent.Review> By session.
M.reviews = {}

---@type lsp_agent.Choices?
M.choices = nil

---@type string? Why the server is not running, with the next step.
M.server_problem = nil

return M
