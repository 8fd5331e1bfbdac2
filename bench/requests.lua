-- For wrk: prints how many responses came, in how many microseconds, and how many were wrong or lost.

local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  expected = arguments[1]
  wrk.method, wrk.body = "POST", expected
end

function response(status, _, body)
  if status ~= 200 or body ~= expected then
    wrong = wrong + 1
  end
end

function done(summary)
  local errors = summary.errors
  local faults = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    faults = faults + thread:get("wrong")
  end
  print(summary.requests, summary.duration, faults)
end
