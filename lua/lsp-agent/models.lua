--- The model picker. A menu cannot grow once it is open, so each provider's list is a second menu.
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local tasks = require('lsp-agent.tasks')
local text = require('lsp-agent.text')

local M = {}

---@class lsp_agent.ModelRow
---@field label string
---@field run fun()

--- The models that providers have listed, for completion.
---@type table<string, true>
M.listed = {}

local menus = 0 -- so that a slow server's list does not open over a later choice

---@param prompt string
---@param rows lsp_agent.ModelRow[]
local function show(prompt, rows)
  vim.ui.select(rows, {
    prompt = text.printable(prompt),
    format_item = function(row)
      return text.printable(row.label)
    end,
  }, function(row)
    if row then
      row.run()
    end
  end)
end

---@param model string
---@param detail string
---@param use fun(model: string)
---@return lsp_agent.ModelRow
local function model_row(model, detail, use)
  return {
    label = detail ~= '' and ('%s  (%s)'):format(model, detail) or model,
    run = function()
      use(model)
    end,
  }
end

---@param source lsp_agent.ModelSource
---@param use fun(model: string)
local function pick_from(source, use)
  local menu = menus
  text.notify(('Asking %s for its models…'):format(source.title))
  client.request('lspAgent/models', { provider = source.provider, uri = buffers.place().uri }, function(list)
    if menu ~= menus then
      return
    elseif #list.models == 0 then
      text.notify(list.problem or ('%s lists no models.'):format(source.title), 'warning')
      return
    end
    local rows = {}
    for _, model in ipairs(list.models) do
      M.listed[model.id] = true
      table.insert(rows, model_row(model.id, model.detail, use))
    end
    show('Choose a model of ' .. source.title, rows)
  end)
end

function M.forget_pending_list()
  menus = menus + 1
end

---@param choices lsp_agent.Choices
---@param use fun(model: string)
function M.pick(choices, use)
  local rows = {}
  for _, model in ipairs(vim.list_extend(vim.list_slice(choices.models), { 'default' })) do
    table.insert(rows, model_row(model, '', use))
  end
  for _, source in ipairs(choices.sources) do
    table.insert(rows, {
      label = source.title .. '…  (list its models)',
      run = function()
        pick_from(source, use)
      end,
    })
  end
  table.insert(rows, {
    label = 'Another…',
    run = function()
      tasks.with_words('', 'Model, as PROVIDER:NAME: ', use)
    end,
  })
  show(('Choose the model (now %s)'):format(choices.model or 'none'), rows)
end

return M
