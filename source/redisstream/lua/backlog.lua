-- Returns the entries that are not acknowledged, and the oldest one's age in
-- milliseconds, on the clock that made its id.
local info = groupInfo()
if not info then
  return nil
end

local entries, oldest = info.pending, nil
local unread = redis.call('XRANGE', stream, '(' .. info['last-delivered-id'], '+', 'COUNT', 1)[1]
if unread then
  -- Redis has no lag before version 7, nor after an entry is deleted.
  local length = redis.call('XLEN', stream)
  entries, oldest = entries + math.min(info.lag or length, length), unread[1]
end
if info.pending > 0 then
  oldest = redis.call('XPENDING', stream, group, '-', '+', 1)[1][1]
end
if not oldest then
  return { 0, 0 }
end
local now = redis.call('TIME')
return { entries, math.max(0, now[1] * 1000 + now[2] / 1000 - oldest:match('^%d+')) }
