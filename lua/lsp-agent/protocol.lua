---@meta
--- The parts of the server's messages that are read here. `vscode-extension/src/protocol.ts` explains them.

---@alias lsp_agent.Tone 'normal'|'good'|'warning'|'error'
---@alias lsp_agent.Standing 'checking'|'verified'|'unchecked'|'suppressed'|'failing'|'tests_failed'

---@class lsp_agent.Status
---@field phase string
---@field activity string
---@field figures string
---@field standing? lsp_agent.Standing

---@class lsp_agent.Item
---@field kind 'user'|'answer'|'reasoning'|'tool'|'check'|'notice'|'report'|'tests'|'sub_agent'|'notes'
---@field title string
---@field text string
---@field lines string[]
---@field tone lsp_agent.Tone
---@field running boolean
---@field figures string
---@field turn? integer
---@field isDiff boolean
---@field isTyped boolean

---@class lsp_agent.Step
---@field title string
---@field action 'set_key'|'choose_model'|'none'
---@field message string
---@field keyVariables string[]

---@class lsp_agent.Question
---@field id string
---@field session? string
---@field asker string
---@field kind 'approval'|'trust'|'question'
---@field text string
---@field detail string
---@field options string[]

---@class lsp_agent.Request
---@field number integer
---@field model string
---@field segments { segment: string, label: string, tokens: integer }[]
---@field input integer
---@field window integer
---@field output integer
---@field cacheMiss? string
---@field firstTokenSeconds? number
---@field cost? number
---@field figures string

---@class lsp_agent.Turn
---@field number integer
---@field title string
---@field figures string
---@field cacheMiss? string
---@field keep integer
---@field requests lsp_agent.Request[]
---@field subAgents string[]

---@class lsp_agent.Panel
---@field session? string
---@field title string
---@field state? string
---@field activity? string
---@field canContinue boolean
---@field keep integer
---@field items lsp_agent.Item[]
---@field todo { text: string, status: 'pending'|'doing'|'done' }[]
---@field loaded { kind: 'agents_md'|'skill', name: string }[]
---@field turns lsp_agent.Turn[]
---@field plan? string
---@field prompt string
---@field steps lsp_agent.Step[]
---@field seconds? number
---@field append string
---@field figures string

---@class lsp_agent.Span
---@field line integer
---@field start integer
---@field end integer

---@class lsp_agent.Change
---@field line integer
---@field oldLines string[]
---@field newLines string[]
---@field oldSpans lsp_agent.Span[]
---@field newSpans lsp_agent.Span[]
---@field untestedLines integer[]
---@field errors { span: lsp_agent.Span, message: string }[]

---@class lsp_agent.Hunk: lsp_agent.Change
---@field tested string
---@field id string
---@field conflict boolean
---@field draftedLine integer

---@class lsp_agent.File
---@field uri string
---@field path string
---@field action 'edit'|'create'|'delete'|'rename'
---@field title string
---@field hunks lsp_agent.Hunk[]

---@class lsp_agent.Review
---@field session string
---@field verdict? string
---@field label string
---@field tone lsp_agent.Tone
---@field files lsp_agent.File[]
---@field tests lsp_agent.Item
---@field title string
---@field standing lsp_agent.Standing
---@field caution? string
---@field canRunTests boolean

---@class lsp_agent.Ended
---@field session? string
---@field offersUndo boolean
---@field show 'review'|'panel'|'message'
---@field message string
---@field tone lsp_agent.Tone
---@field keyVariables string[]

---@class lsp_agent.Place
---@field uri? string
---@field range? lsp.Range

---@class lsp_agent.Send: lsp_agent.Place
---@field text? string
---@field session? string
---@field intent? string
---@field attachments? { name: string, text: string, image?: string }[]
---@field hunk? string
---@field confirmed? boolean
---@field replacesTurn? integer

---@class lsp_agent.ModelSource
---@field provider string
---@field title string

---@class lsp_agent.Choices
---@field model? string
---@field effort string
---@field models string[]
---@field efforts string[]
---@field sources lsp_agent.ModelSource[]
---@field problem? string
