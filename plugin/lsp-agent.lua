-- Runs at every start-up, so it loads no module.
if vim.g.loaded_lsp_agent then
  return
end
vim.g.loaded_lsp_agent = true

vim.api.nvim_create_user_command('LspAgent', function(call)
  require('lsp-agent.commands').run(call)
end, {
  desc = 'Work with the coding agent',
  nargs = '*',
  range = true,
  complete = function(lead, line, column)
    return require('lsp-agent.commands').complete(lead, line:sub(1, column))
  end,
})

---@param mode string
---@param prefix string
---@param commands string[]
local function plug(mode, prefix, commands)
  for _, command in ipairs(commands) do
    local name = ('<Plug>(lsp-agent-%s)'):format((command:gsub(' ', '-')))
    vim.api.nvim_set_keymap(mode, name, prefix .. command .. '<CR>', { noremap = true, silent = true })
  end
end

local on_lines = { 'fix', 'ask', 'edit', 'explain', 'test', 'document', 'accept', 'reject', 'add-test' }
plug('x', ':LspAgent ', on_lines)
plug('n', '<Cmd>LspAgent ', on_lines)
plug('n', '<Cmd>LspAgent ', { 'accept file', 'accept all', 'reject file', 'reject all', 'undo', 'undo turn' })
plug('n', '<Cmd>LspAgent ', { 'next', 'prev', 'comment', 'diff', 'panel', 'cancel' })
plug('n', '<Cmd>LspAgent ', { 'edit-proposal', 'run-tests', 'changes', 'retry' })
plug('n', '<Cmd>LspAgent ', { 'answer', 'plan', 'approve', 'compact', 'rewind' })
