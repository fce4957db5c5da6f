--- What outlives Neovim, for each working directory: the session, the model and the unsent message.
local M = {}

---@class lsp_agent.Memory
---@field session? string
---@field chosen? { model?: string, effort?: string }
---@field unsent? string

local folder = vim.fs.joinpath(vim.fn.stdpath('state') --[[@as string]], 'lsp-agent')
local file = vim.fs.joinpath(folder, vim.fn.sha256(vim.fn.getcwd()):sub(1, 16) .. '.json')

local is_read, stored = pcall(function()
  return vim.json.decode(table.concat(vim.fn.readfile(file)))
end)

---@type lsp_agent.Memory
M.kept = is_read and type(stored) == 'table' and stored or {}

local as_read = vim.deepcopy(M.kept)

vim.api.nvim_create_autocmd('VimLeavePre', {
  group = vim.api.nvim_create_augroup('lsp-agent.memory', {}),
  callback = function()
    -- A Neovim that did not use the agent must not replace what another has left.
    if not vim.deep_equal(M.kept, as_read) then
      pcall(vim.fn.mkdir, folder, 'p', '0o700')
      pcall(vim.fn.writefile, { vim.json.encode(M.kept) }, file)
    end
  end,
})

return M
