-- Returns nil if the stream is taken. Else the last id that the group has been
-- given, and the last id that the stream had when the group was created.
local leaseMillis, start = tonumber(ARGV[3]), ARGV[4]

if not groupInfo() then
  redis.call('XGROUP', 'CREATE', stream, group, start, 'MKSTREAM')
  -- A group that vanished may have read these already.
  local last = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  if last then
    redis.call('XGROUP', 'CREATECONSUMER', stream, group, inheritedPrefix .. last[1])
  end
end

local inherited = '0-0'
for _, list in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
  local consumer = record(list)
  inherited = after(inheritedPrefix, consumer.name) or inherited
  if after(leasePrefix, consumer.name) and consumer.name ~= lease then
    if consumer.idle < leaseMillis then
      return nil
    end
    redis.call('XGROUP', 'DELCONSUMER', stream, group, consumer.name)
  end
end
touchLease()
return { groupInfo()['last-delivered-id'], inherited }
