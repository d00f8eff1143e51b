-- Returns nil without the lease. Else the last id that the group has been given,
-- then for each entry its id, its kind, its size and its payload.
local cursor, wanted, room, entryBytes = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
-- Reading in steps keeps large entries from piling up in Redis's memory.
local step = 16

if not holdsLease() then
  return nil
end

local reply = { '' }

local function payloadOf(fields)
  if not fields then
    return 'trimmed', ''
  end
  for i = 1, #fields, 2 do
    if fields[i] == 'event' then
      return 'event', fields[i + 1]
    end
  end
  local members = {}
  for i = 1, #fields, 2 do
    members[#members + 1] = cjson.encode(fields[i]) .. ':' .. cjson.encode(fields[i + 1])
  end
  return 'fields', '{' .. table.concat(members, ',') .. '}'
end

local function add(id, fields)
  local kind, payload = payloadOf(fields)
  local size, n = #payload, #reply
  if size > entryBytes then
    payload = payload:sub(1, entryBytes)
  end
  reply[n + 1], reply[n + 2], reply[n + 3], reply[n + 4] = id, kind, size, payload
  wanted, room = wanted - 1, room - #payload
end

-- Pending entries come first, whichever consumer has them.
for _, pending in ipairs(redis.call('XPENDING', stream, group, '(' .. cursor, '+', wanted)) do
  if room <= 0 then
    break
  end
  local entry = redis.call('XRANGE', stream, pending[1], pending[1])[1]
  add(pending[1], entry and entry[2])
end

while wanted > 0 and room > 0 do
  local read = redis.call('XREADGROUP', 'GROUP', group, reader, 'COUNT', math.min(wanted, step), 'STREAMS', stream, '>')
  if not read then
    break
  end
  for _, entry in ipairs(read[1][2]) do
    -- What has no room is pending now, and starts the next batch.
    if room > 0 then
      add(entry[1], entry[2])
    end
  end
end

reply[1] = groupInfo()['last-delivered-id']
return reply
