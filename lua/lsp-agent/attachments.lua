--- Output and images that go with the next message.
local api = vim.api
local client = require('lsp-agent.client')
local text = require('lsp-agent.text')

local M = {}

local TERMINAL_LINES = 200
local LOADING_MILLISECONDS = 10000

---@type { name: string, text: string, image?: string }[]
M.waiting = {}

local loading = {} ---@type table<table, true> The images that the server has not checked yet

--- The end of the current terminal, or of the one last used.
---@return string
local function terminal_output()
  local latest
  for _, info in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    info.lastused = info.bufnr == api.nvim_get_current_buf() and math.huge or info.lastused
    if vim.bo[info.bufnr].buftype == 'terminal' and (not latest or info.lastused >= latest.lastused) then
      latest = info
    end
  end
  return latest
      and api.nvim_buf_call(latest.bufnr, function()
        local last = vim.fn.prevnonblank(vim.fn.line('$'))
        return table.concat(api.nvim_buf_get_lines(0, math.max(last - TERMINAL_LINES, 0), last, true), '\n')
      end)
    or ''
end

---@return string
local function quickfix_list()
  local lines = vim.tbl_map(function(entry)
    local file = entry.bufnr > 0 and vim.fn.fnamemodify(api.nvim_buf_get_name(entry.bufnr), ':.')
    return (file and ('%s:%d: '):format(file, entry.lnum) or '') .. entry.text
  end, vim.fn.getqflist())
  return table.concat(lines, '\n')
end

local SOURCES = { terminal = terminal_output, quickfix = quickfix_list }

---@param name string An attachment's, "selection" or "turn". Empty for all.
function M.remove(name)
  M.waiting = vim.tbl_filter(function(each)
    return name ~= '' and each.name ~= name
  end, M.waiting)
  local input = require('lsp-agent.panel.input')
  input.selection = name ~= '' and name ~= 'selection' and input.selection or nil
  input.replaces_turn = name ~= '' and name ~= 'turn' and input.replaces_turn or nil
  require('lsp-agent.panel').draw()
end

--- A later attachment replaces an earlier one of the same name.
---@param attached { name: string, text: string, image?: string }
local function put(attached)
  M.waiting = vim.tbl_filter(function(each)
    return each.name ~= attached.name
  end, M.waiting)
  table.insert(M.waiting, attached)
  text.notify(('Attached to your next message: %s.'):format(attached.name))
  require('lsp-agent.panel').draw()
end

---@param source string
---@param lines? [integer, integer] These lines of the current buffer, in place of all of the source.
function M.add(source, lines)
  if source == 'nothing' then
    M.remove('')
    return
  end
  local name = source ~= '' and source or (lines and vim.bo.buftype ~= 'terminal') and 'lines' or 'terminal'
  local content = lines and table.concat(api.nvim_buf_get_lines(0, lines[1] - 1, lines[2], true), '\n')
    or SOURCES[name]()
  if vim.trim(content) == '' then
    text.notify(('There is no %s output to attach.'):format(name), 'warning')
    return
  end
  put({ name = name, text = content })
end

--- The server reads the file, and refuses one that is no image or is too large.
---@param path string
function M.add_image(path)
  if path == '' then
    text.notify('Name the file: :LspAgent image PATH', 'warning')
    return
  end
  local file = vim.fn.fnamemodify(vim.uv.fs_stat(path) and path or vim.fn.expandcmd(path), ':p')
  local source = { name = vim.fn.fnamemodify(file, ':~:.'), uri = vim.uri_from_fname(file) }
  local function settle()
    loading[source] = nil
  end
  loading[source] = true
  client.request('lspAgent/loadImage', source, function(image)
    settle()
    local short = vim.fs.basename(file)
    local is_taken = vim.iter(M.waiting):any(function(each)
      return each.name == short and each.image ~= image.data
    end)
    put({ name = is_taken and source.name or short, text = '', image = image.data })
  end, settle)
end

--- With an image that was attached just before, as by a mapping that also sends.
---@return { name: string, text: string, image?: string }[]
function M.all()
  vim.wait(LOADING_MILLISECONDS, function()
    return next(loading) == nil
  end, 10)
  loading = {} -- a server that has died never answers
  return M.waiting
end

return M
