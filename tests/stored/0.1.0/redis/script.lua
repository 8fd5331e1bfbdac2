-- The record of requests on Redis or Valkey. memory.rs is its twin.
--
-- The epoch and every record live in one hash with no TTL. So the server cannot lose a record
-- without losing the epoch too, and with it every challenge that the record stood guard over.

local records, expiries = KEYS[1], KEYS[2]
local RECORD_BYTES = 512
local PURGED_PER_COMMAND = 256

local function get(field)
  return redis.call('HGET', records, field)
end

local function record_of(id)
  return string.match(get('record:' .. id) or '', '^(%S+) (%S+)$')
end

-- The counters that a record adds to: the total, then each owner's.
local function counters(owners)
  local names = { 'total' }
  for owner in string.gmatch(owners, '[^,]+') do
    table.insert(names, 'subject:' .. owner)
  end
  return names
end

local function charge(owners, bytes)
  for _, counter in ipairs(counters(owners)) do
    if redis.call('HINCRBY', records, counter, bytes) <= 0 then
      redis.call('HDEL', records, counter)
    end
  end
end

-- The first owner may take half of the capacity, the next half of that, and so on.
local function reserve(owners, bytes, share)
  for _, counter in ipairs(counters(owners)) do
    if (get(counter) or 0) + bytes > share then
      return false
    end
    share = share / 2
  end
  charge(owners, bytes)
  return true
end

-- A restart or a failover may have lost the latest claims, and both change the replication ID.
-- A clock that went back would revive challenges whose records are gone. Either way, a new epoch
-- refuses them all.
local time = redis.call('TIME')
local now = tonumber(time[1])
local history = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
local index_evicted = get('total') and redis.call('EXISTS', expiries) == 0
if get('history') ~= history or now < tonumber(get('latest_time')) or index_evicted then
  redis.call('UNLINK', records, expiries)
end

-- Deleting comes first: a server that is out of memory stops a script at its first other write.
for _, id in ipairs(redis.call('ZRANGEBYSCORE', expiries, 0, now, 'LIMIT', 0, PURGED_PER_COMMAND)) do
  redis.call('ZREM', expiries, id)
  local _, owners = record_of(id)
  if owners then
    charge(owners, -RECORD_BYTES - redis.call('HSTRLEN', records, 'reply:' .. id))
  end
  redis.call('HDEL', records, 'record:' .. id, 'reply:' .. id)
end
redis.call('HSET', records, 'history', history, 'latest_time', now)

local commands = {}

function commands.epoch(seed)
  -- A client may send this command twice, and an epoch must never come back.
  redis.call('HSETNX', records, 'epoch', redis.sha1hex(seed .. history .. time[1] .. time[2]))
  return { 'epoch', get('epoch'), tostring(now) }
end

function commands.claim(id, capacity, epoch, expires, fingerprint, owners)
  if get('epoch') ~= epoch or now >= tonumber(expires) then
    return { 'stale' }
  end
  local first = record_of(id)
  if first then
    local reply = get('reply:' .. id)
    if first ~= fingerprint or reply == '' then
      return { 'taken' }
    end
    return reply and { 'answered', reply } or { 'running' }
  end
  if not reserve(owners, RECORD_BYTES, tonumber(capacity)) then
    return { 'unavailable' }
  end
  redis.call('HSET', records, 'record:' .. id, fingerprint .. ' ' .. owners)
  redis.call('ZADD', expiries, expires, id)
  return { 'granted' }
end

function commands.keep(id, capacity, reply)
  local _, owners = record_of(id)
  if owners and not get('reply:' .. id) then
    -- Replies stay in the lower half, so that they never crowd out a claim.
    local kept = reserve(owners, #reply, capacity / 2)
    redis.call('HSET', records, 'reply:' .. id, kept and reply or '')
  end
  return { 'done' }
end

return commands[ARGV[1]](unpack(ARGV, 2))
