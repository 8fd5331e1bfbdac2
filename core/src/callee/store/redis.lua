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
  return string.match(get('record:' .. id) or '', '^(%S+) (%S+) (%S+)$')
end

local function charge(branch, subject, bytes)
  for _, share in ipairs({ 'total', 'branch:' .. branch, 'subject:' .. subject }) do
    if redis.call('HINCRBY', records, share, bytes) <= 0 then
      redis.call('HDEL', records, share)
    end
  end
end

-- A branch may take half of the capacity, and a subject a quarter.
local function reserve(branch, subject, bytes, capacity)
  local function fits(share, limit)
    return (get(share) or 0) + bytes <= limit
  end
  local room = fits('total', capacity)
    and fits('branch:' .. branch, capacity / 2)
    and fits('subject:' .. subject, capacity / 4)
  if room then
    charge(branch, subject, bytes)
  end
  return room
end

-- A restart or a failover may have lost the latest claims, and both change the replication ID.
-- A clock that went back would revive challenges whose records are gone. Either way, a new epoch
-- refuses them all.
local now = tonumber(redis.call('TIME')[1])
local history = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
local index_evicted = get('total') and redis.call('EXISTS', expiries) == 0
if get('history') ~= history or now < tonumber(get('latest_time')) or index_evicted then
  redis.call('UNLINK', records, expiries)
end

-- Deleting comes first: a server that is out of memory stops a script at its first other write.
for _, id in ipairs(redis.call('ZRANGEBYSCORE', expiries, 0, now, 'LIMIT', 0, PURGED_PER_COMMAND)) do
  redis.call('ZREM', expiries, id)
  local _, branch, subject = record_of(id)
  if branch then
    charge(branch, subject, -RECORD_BYTES - redis.call('HSTRLEN', records, 'reply:' .. id))
  end
  redis.call('HDEL', records, 'record:' .. id, 'reply:' .. id)
end
redis.call('HSET', records, 'history', history, 'latest_time', now)

local commands = {}

function commands.epoch(candidate)
  redis.call('HSETNX', records, 'epoch', candidate)
  return { 'epoch', get('epoch'), tostring(now) }
end

function commands.claim(id, capacity, epoch, expires, fingerprint, branch, subject)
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
  if not reserve(branch, subject, RECORD_BYTES, tonumber(capacity)) then
    return { 'unavailable' }
  end
  redis.call('HSET', records, 'record:' .. id, fingerprint .. ' ' .. branch .. ' ' .. subject)
  redis.call('ZADD', expiries, expires, id)
  return { 'granted' }
end

function commands.keep(id, capacity, reply)
  local _, branch, subject = record_of(id)
  if branch and not get('reply:' .. id) then
    -- Replies stay in the lower half, so that they never crowd out a claim.
    local kept = reserve(branch, subject, #reply, capacity / 2)
    redis.call('HSET', records, 'reply:' .. id, kept and reply or '')
  end
  return { 'done' }
end

return commands[ARGV[1]](unpack(ARGV, 2))
