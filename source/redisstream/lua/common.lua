-- Every script starts with this. The lease is a consumer of the group that reads
-- nothing, and its idle time is the lease's age. So it needs no key of its own,
-- which in a Cluster would have to share the stream's slot.
local stream, group, holder = KEYS[1], ARGV[1], ARGV[2]
local reader, leasePrefix, inheritedPrefix = 'belfry', 'belfry-lease:', 'belfry-inherited:'
local lease = leasePrefix .. holder

local function record(list)
  local fields = {}
  for i = 1, #list, 2 do
    fields[list[i]] = list[i + 1]
  end
  return fields
end

local function groupInfo()
  if redis.call('EXISTS', stream) == 0 then
    return nil
  end
  for _, list in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local info = record(list)
    if info.name == group then
      return info
    end
  end
end

local function holdsLease()
  if not groupInfo() then
    return false
  end
  for _, list in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
    if record(list).name == lease then
      return true
    end
  end
  return false
end

local function touchLease()
  redis.call('XGROUP', 'DELCONSUMER', stream, group, lease)
  redis.call('XGROUP', 'CREATECONSUMER', stream, group, lease)
end

local function after(prefix, name)
  return name:sub(1, #prefix) == prefix and name:sub(#prefix + 1)
end
