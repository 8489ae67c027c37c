-- For wrk, with one thread: sends each request in a file once, then prints the seconds taken and the
-- number of responses that were not a 200 containing the expected text.
local ffi = require("ffi")
ffi.cdef("typedef struct { long seconds, microseconds; } timeval; int gettimeofday(timeval *, void *);")

local function get_seconds()
  local time = ffi.new("timeval")
  ffi.C.gettimeofday(time, nil)
  return tonumber(time.seconds) + tonumber(time.microseconds) / 1e6
end

local requests, expected, started_at = {}, nil, nil
local scheduled, sent, received, unexpected = 0, 0, 0, 0

function init(args)
  for request in io.open(args[1]):read("*a"):gmatch("%Z+") do requests[#requests + 1] = request end
  expected = args[2]
end

-- wrk calls this before each request that it sends. A connection with nothing left to send waits indefinitely.
function delay()
  started_at = started_at or get_seconds()
  scheduled = scheduled + 1
  return scheduled <= #requests and 0 or 1e7
end

function request()
  -- wrk asks for one request before it starts, to validate it.
  if not started_at then return requests[1] end
  sent = sent + 1
  return requests[sent]
end

function response(status, headers, body)
  received = received + 1
  if status ~= 200 or not body:find(expected, 1, true) then unexpected = unexpected + 1 end
  if received == #requests then
    print(string.format("replayed %f %d", get_seconds() - started_at, unexpected))
    os.exit(0)
  end
end
