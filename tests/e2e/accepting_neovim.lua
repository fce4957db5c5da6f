-- Neovim with no plugin, attached to Python files only, and slow to report typing.
local config = vim.json.decode(arg[1])

local asked, message
vim.lsp.config('lsp-agent', {
  cmd = config.agent,
  filetypes = { 'python' },
  root_dir = vim.fn.getcwd(),
  flags = { debounce_text_changes = 2000 },
  handlers = {
    ['window/showDocument'] = function()
      return { success = true }
    end,
    ['window/showMessage'] = function(_, params)
      message = params.message
    end,
    ['window/showMessageRequest'] = function(_, params)
      assert(loadstring(config.before_accept))()
      asked = true
      return params.actions[1]
    end,
  },
})
vim.lsp.enable('lsp-agent')
vim.cmd.edit('a.py')
assert(vim.wait(60000, function()
  return #vim.lsp.get_clients({ bufnr = 0 }) == 1
end))
vim.lsp.get_clients()[1]:exec_cmd({ title = '', command = 'lspAgent.ask', arguments = { { instruction = 'Go' } } })

local pending = vim.env.LSP_AGENT_HOME .. '/sessions/*/*.pending'
assert(vim.wait(60000, function()
  return message or (asked and vim.fn.glob(pending) == '')
end))

local texts = {}
for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
  texts[vim.fs.basename(vim.api.nvim_buf_get_name(buffer))] = table.concat(lines, '\n') .. '\n'
end
io.stdout:write(vim.json.encode({ texts = texts, message = message }))
