--- Owns the one server: starts it, attaches buffers, restarts it, and carries requests.
local buffers = require('lsp-agent.buffers')
local config = require('lsp-agent.config')
local interpreter = require('lsp-agent.interpreter')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local MAX_CRASHES, CRASH_MEMORY_MS = 3, 180000

--- API keys that the user has typed, by variable. Only the server gets them, and they are not stored.
---@type table<string, string>
M.keys = {}

local client_id ---@type integer?
local is_ready = false
local waiting = {} ---@type fun(client: vim.lsp.Client)[]
local recent_crashes = 0
local tried_cmd ---@type string[]?
local sent_settings ---@type table?

--- JSON's null arrives as `vim.NIL`, which is true.
---@param value any
---@return any
local function without_nulls(value)
  if type(value) == 'table' then
    for key, each in pairs(value) do
      value[key] = without_nulls(each)
    end
  elseif value == vim.NIL then
    return nil
  end
  return value
end

---@return table
local function settings()
  local all = vim.tbl_extend('force', config.options.settings, { python = interpreter.selected() })
  return next(all) and all or vim.empty_dict()
end

---@param client vim.lsp.Client
local function send_changed_settings(client)
  local now = settings()
  if not vim.deep_equal(now, sent_settings) then
    sent_settings = vim.deepcopy(now)
    client:notify('workspace/didChangeConfiguration', { settings = { lspAgent = now } })
  end
end

---@param problem string
local function give_up(problem)
  state.server_problem, waiting = problem, {}
  text.notify(problem, 'error')
end

local function attach_all()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    M.attach(buffer)
  end
end

---@param client vim.lsp.Client
local function on_init(client)
  client_id, is_ready = client.id, true
  -- No event says that another interpreter was selected, and `LspRequest` comes after the request is sent.
  local request = client.request
  ---@diagnostic disable-next-line: duplicate-set-field
  client.request = function(...)
    send_changed_settings(client)
    return request(...)
  end
  local queued = waiting
  waiting = {}
  attach_all()
  for _, work in ipairs(queued) do
    work(client)
  end
  require('lsp-agent.handlers').on_ready()
end

local function forget_server()
  client_id, is_ready = nil, false
  require('lsp-agent.handlers').on_gone()
end

---@param code integer
---@param signal integer
---@param exited integer
local function on_exit(code, signal, exited)
  if exited ~= client_id or vim.v.exiting ~= vim.NIL then
    return
  end
  local had_started = is_ready
  forget_server()
  if had_started and code == 0 and (signal == 0 or signal == 15) then
    return -- the user stopped it
  end
  recent_crashes = recent_crashes + 1
  vim.defer_fn(function()
    recent_crashes = recent_crashes - 1
  end, CRASH_MEMORY_MS)
  if had_started and recent_crashes <= MAX_CRASHES then
    M.when_ready(attach_all)
    return
  end
  local what = had_started and 'keeps stopping' or 'did not start'
  give_up(('The server %s. See :checkhealth lsp-agent, then run :LspAgent restart.'):format(what))
end

---@return table<string, lsp.Handler>
local function handlers()
  local all = vim.tbl_map(function(handle)
    return function(_, params, context)
      if context.client_id == client_id then
        handle(without_nulls(params))
      end
    end
  end, require('lsp-agent.handlers').notifications)
  all['workspace/applyEdit'] = function(_, params, context)
    local result = require('lsp-agent.edits').apply(params)
    -- The server must see the edit before a formatter rewrites it on an auto-save. Neovim holds changes
    -- back until it has something else to send.
    assert(vim.lsp.get_client_by_id(context.client_id)):notify('$/setTrace', { value = 'off' })
    return result
  end
  return all
end

--- The server finds each file's project. This is only for files that lie in none.
---@return string
local function working_directory()
  return vim.fs.normalize(vim.fn.getcwd(), { expand_env = false })
end

local function start()
  local cmd = config.options.cmd
  tried_cmd = cmd
  if vim.fn.executable(cmd[1]) == 0 then
    give_up(('"%s" was not found. Install it: see :help lsp-agent-install.'):format(cmd[1]))
    return
  end
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.experimental =
    { lspAgent = { version = 1, showsQuestions = true, foldersAreHints = true, takesDeltas = true } }
  capabilities.general.positionEncodings = { 'utf-8' } -- so that every column is a byte, as in the API
  interpreter.note_environment()
  sent_settings = vim.deepcopy(settings())
  client_id = vim.lsp.start({
    name = 'lsp-agent',
    cmd = cmd,
    cmd_env = next(M.keys) and M.keys or nil,
    root_dir = working_directory(),
    capabilities = capabilities,
    init_options = { settings = sent_settings },
    handlers = handlers(),
    on_init = on_init,
    on_exit = vim.schedule_wrap(on_exit),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
end

--- The server, once it has answered `initialize`.
---@return vim.lsp.Client?
function M.get()
  return is_ready and client_id and vim.lsp.get_client_by_id(client_id) or nil
end

---@param client vim.lsp.Client
---@param root string
local function add_folder(client, root)
  local folder = { uri = vim.uri_from_fname(root), name = root }
  client.workspace_folders = client.workspace_folders or {}
  for _, known in ipairs(client.workspace_folders) do
    if known.uri == folder.uri then
      return
    end
  end
  table.insert(client.workspace_folders, folder)
  client:notify('workspace/didChangeWorkspaceFolders', { event = { added = { folder }, removed = {} } })
end

---@param buffer integer
function M.attach(buffer)
  if not (buffers.is_file(buffer) and vim.api.nvim_buf_is_loaded(buffer)) or state.server_problem then
    return
  end
  local client = M.get()
  if client then
    add_folder(client, working_directory())
    vim.lsp.buf_attach_client(buffer, client.id)
  elseif not client_id then
    start()
  end
end

--- Neovim tells a server nothing when a buffer takes another name.
---@param buffer integer
function M.detach(buffer)
  if client_id and vim.lsp.buf_is_attached(buffer, client_id) then
    vim.lsp.buf_detach_client(buffer, client_id)
  end
end

function M.restart()
  local old = client_id and vim.lsp.get_client_by_id(client_id)
  state.server_problem = nil
  if not old then
    attach_all()
    return
  end
  forget_server()
  old:stop()
  -- It holds its sessions' locks until it has gone.
  if not vim.wait(3000, function()
    return vim.lsp.get_client_by_id(old.id) == nil
  end) then
    old:stop(true)
  end
  attach_all()
end

function M.apply_options()
  if not vim.deep_equal(tried_cmd, config.options.cmd) then
    M.restart()
  elseif client_id then
    M.when_ready(send_changed_settings)
  end
end

--- Starts the server if need be, even after giving up: the user has asked for something.
---@param work fun(client: vim.lsp.Client)
function M.when_ready(work)
  local client = M.get()
  if client then
    work(client)
    return
  end
  table.insert(waiting, work)
  if not client_id then
    state.server_problem = nil
    start()
  end
end

--- A refusal is shown to the user, and `on_result` is then not called.
---@param method string
---@param params table
---@param on_result? fun(result: any)
---@param on_refusal? fun()
function M.request(method, params, on_result, on_refusal)
  M.when_ready(function(client)
    require('lsp-agent.diagnostics').flush()
    ---@diagnostic disable-next-line: param-type-mismatch
    client:request(method, next(params) and params or vim.empty_dict(), function(failure, result)
      if failure then
        text.notify(failure.message, 'error')
        if on_refusal then
          on_refusal()
        end
      elseif on_result then
        on_result(without_nulls(result))
      end
    end)
  end)
end

return M
