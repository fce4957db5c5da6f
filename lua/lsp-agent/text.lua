--- Keeps text from models and files inert wherever it is shown.
local M = {}

local LEVELS = { warning = vim.log.levels.WARN, error = vim.log.levels.ERROR }

--- One line, with control characters other than tabs spelled out.
---@param text string
---@return string
function M.printable(text)
  return (
    text:gsub('[%z\1-\8\10-\31\127]', function(character)
      return character == '\n' and ' ' or '^' .. string.char(bit.bxor(character:byte(), 64))
    end)
  )
end

---@param text string
---@return string[]
function M.lines(text)
  return vim.tbl_map(M.printable, vim.split(text, '\r?\n'))
end

--- For 'statusline' and 'winbar', where `%` starts an item that can run code.
---@param text string
---@return string
function M.for_bar(text)
  return (M.printable(text):gsub('%%', '%%%%'))
end

---@param text string
---@param width integer
---@return string
function M.shortened(text, width)
  text = vim.fn.strcharpart(M.printable(text), 0, width + 1)
  if vim.fn.strdisplaywidth(text) <= width then
    return text
  end
  repeat
    text = vim.fn.slice(text, 0, -1)
  until vim.fn.strdisplaywidth(text) < width or text == ''
  return text .. '…'
end

---@param count integer
---@param noun string
---@return string
function M.counted(count, noun)
  return ('%d %s%s'):format(count, noun, count == 1 and '' or 's')
end

--- Only a problem may take more than a line, since that makes Neovim wait for a key.
---@param message string
---@param tone? lsp_agent.Tone
function M.notify(message, tone)
  local level = LEVELS[tone]
  message = 'lsp-agent: ' .. message:gsub('^lsp%-agent: ', '')
  vim.notify(level and M.printable(message) or M.shortened(message, vim.v.echospace), level)
end

return M
