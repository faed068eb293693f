---The server's own figures, in Prometheus's text format.

---@class moonbox.serve.Metrics
---@field private routes table<string, { statuses: table<integer, integer>, buckets: integer[], seconds: number }>
local Metrics = {}
Metrics.__index = Metrics

local bounds = { 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, math.huge }

---@return moonbox.serve.Metrics
function Metrics.new()
  return setmetatable({ routes = {} }, Metrics)
end

---@param route string One of a fixed set, so that no client can add labels.
---@param status integer
---@param seconds number
function Metrics:count(route, status, seconds)
  local figures = self.routes[route] or { statuses = {}, buckets = {}, seconds = 0 }
  self.routes[route] = figures
  figures.statuses[status] = (figures.statuses[status] or 0) + 1
  figures.seconds = figures.seconds + seconds
  local bucket = 1
  while seconds > bounds[bucket] do
    bucket = bucket + 1
  end
  figures.buckets[bucket] = (figures.buckets[bucket] or 0) + 1
end

---@alias moonbox.serve.Family fun(name: string, kind: string, help: string): fun(labels: string, value: number)

---@private
---@param family moonbox.serve.Family
function Metrics:describeRequests(family)
  local add = family("requests_total", "counter", "Requests that have ended.")
  for route, figures in pairs(self.routes) do
    for status, count in pairs(figures.statuses) do
      add(('{route="%s",status="%d"}'):format(route, status), count)
    end
  end
  add = family("request_duration_seconds", "histogram", "From a request's head to its last answer.")
  for route, figures in pairs(self.routes) do
    local count = 0
    for bucket, bound in ipairs(bounds) do
      count = count + (figures.buckets[bucket] or 0)
      add(('_bucket{route="%s",le="%s"}'):format(route, bound == math.huge and "+Inf" or bound), count)
    end
    add(('_sum{route="%s"}'):format(route), figures.seconds)
    add(('_count{route="%s"}'):format(route), count)
  end
end

---@param fleet moonbox.serve.Fleet
---@param family moonbox.serve.Family
local function describeFleet(fleet, family)
  local states = { running = 0, paused = 0, ready = 0 }
  for _, lease in ipairs(fleet:held()) do
    local state = lease.terms.paused and "paused" or "running"
    states[state] = states[state] + 1
  end
  for _, spares in pairs(fleet.spares) do
    states.ready = states.ready + #spares.ready
  end
  local add = family("sandboxes", "gauge", "Sandboxes by state. No client has had a ready one.")
  for state, count in pairs(states) do
    add(('{state="%s"}'):format(state), count)
  end
  family("sandboxes_created_total", "counter", "Sandboxes that clients have made.")("", fleet.created)
  family("sandboxes_expired_total", "counter", "Sandboxes that a timeout killed or paused.")(
    "",
    fleet.expired
  )
end

---@type moonbox.serve.Handler
function Metrics.report(request)
  local lines, server = {}, request.server
  ---@type moonbox.serve.Family
  local function family(name, kind, help)
    lines[#lines + 1] = ("# HELP moonbox_%s %s\n# TYPE moonbox_%s %s\n"):format(name, help, name, kind)
    return function(labels, value)
      lines[#lines + 1] = ("moonbox_%s%s %s\n"):format(name, labels, value)
    end
  end
  local connections, requests = server.listener:load()
  family("connections", "gauge", "Open connections.")("", connections)
  family("requests_in_flight", "gauge", "Requests that have not ended, streams included.")("", requests)
  describeFleet(server.fleet, family)
  server.metrics:describeRequests(family)
  request.exchange:respond(200, { ["Content-Type"] = "text/plain; version=0.0.4" }, table.concat(lines))
end

return Metrics
