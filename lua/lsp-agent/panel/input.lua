--- The buffer under the panel in which messages are written.
local api = vim.api
local attachments = require('lsp-agent.attachments')
local buffers = require('lsp-agent.buffers')
local client = require('lsp-agent.client')
local memory = require('lsp-agent.memory')
local state = require('lsp-agent.state')
local text = require('lsp-agent.text')

local M = {}

local NAMESPACE = api.nvim_create_namespace('lsp-agent.input')
local PLACEHOLDER = 'Message, @file, @symbol or /command'

---@type lsp_agent.Place? The lines that the next message is about.
M.selection = nil

---@type integer? The turn that the next message replaces, with all after it.
M.replaces_turn = nil

local last_completed ---@type string?

---@param buffer integer
---@return string
local function content(buffer)
  return table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), '\n')
end

---@param buffer integer
function M.draw_placeholder(buffer)
  api.nvim_buf_clear_namespace(buffer, NAMESPACE, 0, -1)
  if content(buffer) == '' then
    local is_special = state.panel.activity or state.panel.plan or state.panel.state == 'needs_input'
    local options = {
      virt_text = { { is_special and state.panel.prompt or PLACEHOLDER, 'LspAgentMuted' } },
      virt_text_pos = 'overlay',
    }
    api.nvim_buf_set_extmark(buffer, NAMESPACE, 0, 0, options)
  end
end

---@param buffer integer
local function submit(buffer)
  local typed, place = content(buffer), M.selection or { uri = buffers.place().uri }
  if vim.trim(typed) == '' then
    return
  end
  local message = { text = typed, session = state.panel.session, uri = place.uri, range = place.range }
  message.replacesTurn = M.replaces_turn
  require('lsp-agent.tasks').send(message, function()
    M.selection, M.replaces_turn, memory.kept.unsent = nil, nil, nil
    require('lsp-agent.panel').show_chat()
    if api.nvim_buf_is_loaded(buffer) and content(buffer) == typed then
      if api.nvim_get_current_buf() == buffer and vim.fn.pumvisible() == 1 then
        vim.fn.complete(vim.fn.col('.'), {}) -- the menu would outlive the text that it completes
      end
      api.nvim_buf_set_lines(buffer, 0, -1, true, {})
      M.draw_placeholder(buffer)
    end
  end)
end

---@return string
local function before_cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return table.concat(api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), '\n')
end

---@return boolean
local function has_picked()
  return vim.fn.complete_info({ 'selected' }).selected ~= -1
end

---@param buffer integer
local function complete(buffer)
  local typed = before_cursor()
  local is_new = typed ~= last_completed
  last_completed = typed
  if not is_new or has_picked() or not (typed:find('@%S*$') or typed:find('^%s*/%S*$')) then
    return
  end
  client.request('lspAgent/complete', { text = typed, uri = buffers.place().uri }, function(found)
    local is_typing = api.nvim_get_current_buf() == buffer and vim.startswith(api.nvim_get_mode().mode, 'i')
    if is_typing and before_cursor() == typed then
      local matches = vim.tbl_map(function(item)
        -- The server has filtered them, and not only by prefix.
        return { word = item.insert, kind = item.kind, menu = text.shortened(item.detail, 40), equal = 1 }
      end, found.items)
      vim.fn.complete(vim.fn.col('.') - #found.typed, matches)
    end
  end)
end

---@param message string
local function fill(message)
  api.nvim_buf_set_lines(0, 0, -1, true, vim.split(message, '\n'))
  vim.fn.cursor(vim.fn.line('$'), vim.v.maxcol)
  M.draw_placeholder(api.nvim_get_current_buf())
end

--- In the input. `u` brings back what was typed there.
---@param item lsp_agent.Item
function M.replace_turn(item)
  M.replaces_turn = item.turn
  fill(item.text)
end

local function recall()
  local last = vim.iter(state.panel.items):rfind(function(item)
    return item.isTyped
  end)
  fill(last and last.text or '')
end

---@return integer
function M.create()
  local buffer = buffers.scratch('message')
  api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(memory.kept.unsent or '', '\n'))
  vim.keymap.set({ 'n', 'i' }, '<Plug>(lsp-agent-recall)', recall, { buffer = buffer })
  vim.keymap.set({ 'n', 'i' }, '<Up>', function()
    return content(buffer) == '' and '<Plug>(lsp-agent-recall)' or '<Up>'
  end, { buffer = buffer, expr = true, desc = 'The last message, if nothing is typed' })
  vim.bo[buffer].completeopt = 'menuone,noselect'
  vim.keymap.set({ 'n', 'i' }, '<Plug>(lsp-agent-send)', function()
    submit(buffer)
  end, { buffer = buffer })
  vim.keymap.set({ 'n', 'i' }, '<CR>', function()
    return has_picked() and '<C-y>' or '<Plug>(lsp-agent-send)'
  end, { buffer = buffer, expr = true, desc = 'Send the message' })
  api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI', 'TextChangedP' }, {
    buffer = buffer,
    callback = function(event)
      memory.kept.unsent = content(buffer) ~= '' and content(buffer) or nil
      M.draw_placeholder(buffer)
      if event.event ~= 'TextChanged' then
        complete(buffer)
      end
    end,
  })
  M.draw_placeholder(buffer)
  return buffer
end

--- What goes with the next message, and to which model.
---@return string
function M.winbar()
  local extras, selection, choices = '', M.selection, state.choices
  if selection and selection.uri then
    local file = vim.fs.basename(vim.uri_to_fname(selection.uri))
    extras = ('+%s:%d-%d '):format(file, selection.range.start.line + 1, selection.range['end'].line + 1)
  end
  for _, attached in ipairs(attachments.waiting) do
    extras = extras .. '+' .. attached.name .. ' '
  end
  extras = (M.replaces_turn and ('replaces turn %d '):format(M.replaces_turn) or '') .. extras
  local model = choices and (choices.model or 'no model') or ''
  local effort = choices and choices.effort ~= 'default' and ' · ' .. choices.effort or ''
  return ' ' .. text.for_bar(extras) .. '%=%<' .. text.for_bar(model .. effort) .. ' '
end

return M
