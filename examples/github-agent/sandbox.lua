---A checkout in which an agent can push and open pull requests, with a token that it cannot read.
---The gateway adds the token outside the sandbox, and only to requests for this one repository.
local moonbox = require "moonbox"

local repository = os.getenv "GITHUB_REPOSITORY" or ""
assert(repository:find "^[%w-]+/[%w._-]+$", "set GITHUB_REPOSITORY to OWNER/NAME")

local forGit = { { headers = { authorization = moonbox.secret("GITHUB_LOGIN", "Basic %s") } } }
local forApi = { { headers = { authorization = moonbox.secret("GITHUB_TOKEN", "Bearer %s") } } }
local api = "/repos/" .. repository

return moonbox.defineSandbox {
  name = "github-agent:" .. repository,
  backend = moonbox.backend("native", {
    envs = { GITHUB_REPOSITORY = repository },
    networkPolicy = {
      allow = {
        ["github.com:443"] = {
          { match = { path = { startsWith = "/" .. repository .. ".git/" } }, transform = forGit },
        },
        ["api.github.com:443"] = {
          { match = { method = { "GET" }, path = { startsWith = api .. "/" } }, transform = forApi },
          { match = { method = { "POST" }, path = { exact = api .. "/pulls" } }, transform = forApi },
        },
      },
    },
  }),
  onSession = function(ctx)
    local sandbox = ctx.use()
    sandbox:gitCheckout(("https://github.com/%s.git"):format(repository), { targetDir = "." })
    local result = sandbox:run "git config user.name Agent && git config user.email agent@example.com"
    assert(result.exitCode == 0, result.stderr)
  end,
}
