--- The highlight groups. Each is a default, so a colour scheme or the user can set it.
local api = vim.api

local M = {}

---@type table<lsp_agent.Tone, string>
M.TONES =
  { normal = 'LspAgentMuted', good = 'LspAgentGood', warning = 'LspAgentWarning', error = 'LspAgentError' }
---@type table<lsp_agent.Tone, string>
M.SIGNS = { normal = '·', good = '✓', warning = '!', error = '✗' }

--- The sign and colour of each bad edit.
---@type table<lsp_agent.Standing, [string, string]>
local BAD = {
  failing = { '✗', 'LspAgentError' },
  suppressed = { '⊘', 'LspAgentSuppressed' },
  tests_failed = { '▼', 'LspAgentTestsFailed' },
}

local LINKS = {
  LspAgentProposedError = 'DiagnosticUnderlineError',
  LspAgentGood = 'DiagnosticOk',
  LspAgentWarning = 'DiagnosticWarn',
  LspAgentError = 'DiagnosticError',
  LspAgentMuted = 'Comment',
  LspAgentHeading = 'Title',
  LspAgentAccent = 'Special',
  LspAgentTrack = 'NonText',
}

-- Mid-tones, which read on dark and on light. Few colour schemes have so many distinct colours to link to.
local SEGMENTS = {
  system = { '#5b8fd9', 68 },
  tools = { '#e08a3c', 173 },
  agents_md = { '#3fae9f', 73 },
  skills = { '#d470b0', 169 },
  map = { '#b5a12e', 142 },
  code = { '#55a555', 71 },
  diagnostics = { '#dd5f5f', 167 },
  history = { '#9a7bdb', 140 },
  tool_results = { '#3fa9d4', 38 },
  images = { '#8fb339', 106 },
  status = { '#a0826d', 137 },
}

-- Whole sentences are written in these, and a mid-tone is too faint for that.
local INKS = {
  LspAgentSuppressed = { dark = { '#d2a8ff', 183 }, light = { '#6f2da8', 55 } },
  LspAgentTestsFailed = { dark = { '#ffa657', 215 }, light = { '#9a3c00', 130 } },
}

local GREEN, RED = 0x2ea043, 0xf85149
-- Backgrounds only, so that syntax colours show on them, which `DiffAdd` often prevents.
local TINTS = {
  LspAgentAdded = { colour = GREEN, share = 0.18, dark = 22, light = 194 },
  LspAgentAddedWord = { colour = GREEN, share = 0.42, dark = 28, light = 157 },
  LspAgentRemoved = { colour = RED, share = 0.16, dark = 52, light = 224 },
  LspAgentRemovedWord = { colour = RED, share = 0.38, dark = 88, light = 217 },
}

---@param standing lsp_agent.Standing?
---@param tone lsp_agent.Tone
---@return string sign
---@return string group
function M.look(standing, tone)
  local bad = BAD[standing]
  return bad and bad[1] or M.SIGNS[tone], bad and bad[2] or M.TONES[tone]
end

---@param segment string
---@return string
function M.of_segment(segment)
  return SEGMENTS[segment] and 'LspAgentSegment.' .. segment or 'LspAgentMuted'
end

---@param colour integer
---@param ground integer
---@param share number
---@return integer
local function blend(colour, ground, share)
  local mixed = 0
  for shift = 0, 16, 8 do
    local over, under = bit.band(bit.rshift(colour, shift), 255), bit.band(bit.rshift(ground, shift), 255)
    mixed = mixed + bit.lshift(math.floor(over * share + under * (1 - share)), shift)
  end
  return mixed
end

local function set_groups()
  local background = vim.o.background
  local ground = api.nvim_get_hl(0, { name = 'Normal', link = false }).bg
    or (background == 'dark' and 0x181818 or 0xffffff)
  for name, tint in pairs(TINTS) do
    -- A default cannot be replaced when the background changes, so it links to a group that can.
    api.nvim_set_hl(
      0,
      name .. 'Tint',
      { bg = blend(tint.colour, ground, tint.share), ctermbg = tint[background] }
    )
    api.nvim_set_hl(0, name, { link = name .. 'Tint', default = true })
  end
  for name, target in pairs(LINKS) do
    api.nvim_set_hl(0, name, { link = target, default = true })
  end
  for name, ink in pairs(INKS) do
    api.nvim_set_hl(0, name .. 'Ink', { fg = ink[background][1], ctermfg = ink[background][2] })
    api.nvim_set_hl(0, name, { link = name .. 'Ink', default = true })
  end
  for segment, colours in pairs(SEGMENTS) do
    api.nvim_set_hl(0, M.of_segment(segment), { fg = colours[1], ctermfg = colours[2], default = true })
  end
end

function M.define()
  local group = api.nvim_create_augroup('lsp-agent.highlights', {})
  api.nvim_create_autocmd('ColorScheme', { group = group, callback = set_groups })
  api.nvim_create_autocmd('OptionSet', { group = group, pattern = 'background', callback = set_groups })
  set_groups()
end

return M
