-- Edits a project as a user would, and prints what Neovim shows at each step, as JSON.
local function rules(buffer)
  return vim.tbl_map(function(it) return it.code end, vim.diagnostic.get(buffer))
end

local function until_(what, holds)
  assert(vim.wait(45000, holds, 10), "timed out: " .. what)
end

local function open(path)
  vim.cmd.edit(path)
  until_("attaching to " .. path, function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
  return vim.api.nvim_get_current_buf()
end

local function count(buffer, expected)
  until_(expected .. " in " .. vim.api.nvim_buf_get_name(buffer), function() return #rules(buffer) == expected end)
  return rules(buffer)
end

local function act(title)
  local diagnostic = vim.diagnostic.get(0)[1]
  vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
  vim.lsp.buf.code_action({ apply = true, filter = function(it) return vim.startswith(it.title, title) end })
  count(0, 0)
  return vim.api.nvim_buf_get_lines(0, diagnostic.lnum, diagnostic.lnum + 1, true)[1]
end

local function session()
  local seen = {}
  local prompt = open("prompt.py")
  seen.opened = count(prompt, 1)

  local agent = open("agent.py")
  vim.fn.search("messages.create")
  vim.cmd.normal("K")
  until_("the hover", function() return vim.b[agent].lsp_floating_preview ~= nil end)
  local float = vim.api.nvim_win_get_buf(vim.b[agent].lsp_floating_preview)
  seen.hover = table.concat(vim.api.nvim_buf_get_lines(float, 0, -1, true), "\n")

  vim.cmd([[silent %s/header()/"Hello"/]])
  seen.edited = count(prompt, 0)
  vim.cmd("silent undo")
  seen.undone = count(prompt, 1)

  count(open("tools.py"), 1)
  seen.fixed = act("Fix")
  count(open("web/header.js"), 1)
  seen.suppressed = act("Suppress")
  open("system.j2")
  return seen
end

local isDone, result = pcall(session)
io.stdout:write(vim.json.encode(isDone and result or { error = result }))
vim.cmd("qall!")
