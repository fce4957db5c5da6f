--- The public API. Everything else loads when it is first needed.
local M = {}

--- Attaches the server to every file buffer. It can be called again with other options.
---@param opts? lsp_agent.Options
function M.setup(opts)
  if vim.fn.has('nvim-0.11') == 0 then
    vim.notify('lsp-agent needs Neovim 0.11 or later.', vim.log.levels.ERROR)
    return
  end
  require('lsp-agent.config').set(opts or {})

  -- Scheduled, so that neither start-up nor opening a file waits for the LSP client to load.
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
    group = vim.api.nvim_create_augroup('lsp-agent', {}),
    callback = vim.schedule_wrap(function(event)
      require('lsp-agent.client').attach(event.buf)
    end),
  })
  vim.schedule(function()
    require('lsp-agent.client').apply_options()
  end)
end

--- What the agent is doing and what it has cost, as plain text. Empty when there is nothing to say.
---@return string
function M.status()
  return require('lsp-agent.status').text()
end

--- The same in 'statusline' syntax: escaped, coloured and fitted to the window. A click opens the panel.
---@return string
function M.statusline()
  return require('lsp-agent.status').item()
end

return M
