--- Which folder the server should take as a project.
local M = {}

-- The same as the command line's, so that both find the same sessions.
local MARKERS = { '.lsp-agent/config.toml', '.git', 'pyproject.toml', 'package.json', 'go.mod', 'Cargo.toml' }

---@param folder string
---@return boolean
local function is_marked(folder)
  return vim.iter(MARKERS):any(function(marker)
    return vim.uv.fs_stat(vim.fs.joinpath(folder, marker)) ~= nil
  end)
end

--- The nearest marked folder, or else the working directory if it holds the file. Never the home folder.
---@param file string
---@return string?
function M.root_of(file)
  local home, working = vim.fs.normalize('~'), vim.fs.normalize(vim.fn.getcwd(), { expand_env = false })
  local fallback
  for folder in vim.fs.parents(vim.fs.normalize(file, { expand_env = false })) do
    if folder == home or folder == vim.fs.dirname(folder) then
      break
    elseif is_marked(folder) then
      return folder
    elseif folder == working then
      fallback = folder
    end
  end
  return fallback
end

---@return string?
function M.current()
  return M.root_of(vim.fs.joinpath(vim.fn.getcwd(), 'any'))
end

return M
